// The experiments of Amini et al. on the Stream Processing Core, on the real objects in workerd.
import type { Benchmark } from '../benchmark.ts'
import { latency, throughput } from './chains.ts'
import { loadAndUnload } from './load.ts'
import { withRig } from './rig.ts'
import { selectorCost } from './selectors.ts'
import { STATE_DIR } from './storage.ts'

export const run: Benchmark = async ({ quick }) => {
  console.log(`The objects' storage is in ${STATE_DIR}`)
  const figures = await loadAndUnload(quick)
  // Each has a workerd of its own, so that none pays for another's garbage.
  for (const experiment of [throughput, latency, selectorCost])
    Object.assign(figures, await withRig((rig) => experiment(rig, quick)))
  return figures
}
