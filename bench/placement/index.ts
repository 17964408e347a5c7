import { once } from 'node:events'
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { build } from 'esbuild'
import { type Benchmark, printTable, rounded } from '../benchmark.ts'
import { reproducePaper } from './paper.ts'
import type { Job, Timing } from './timed.ts'

/** Less than a Worker's 128 MB, so that a planner which needed more would fail here. */
const HEAP = { maxOldGenerationSizeMb: 80, maxYoungGenerationSizeMb: 12 }

export const run: Benchmark = async ({ quick }) => {
  const paper = reproducePaper(quick)
  // Bundled, as it is when deployed, so that Node's stripping of types is no part of its heap.
  const entryPoints = [join(import.meta.dirname, 'timed.ts')]
  const { outputFiles } = await build({ entryPoints, bundle: true, platform: 'node', write: false })
  const rows: Record<string, unknown>[] = []
  const time = async (job: Job): Promise<Timing> => {
    const worker = new Worker(outputFiles[0].text, { eval: true, workerData: job, resourceLimits: HEAP })
    const [timing] = (await once(worker, 'message')) as [Timing]
    const { algorithm, organization, queries, clients = queries / 2, count = 1 } = job
    const figures = {
      ms: Math.round(timing.ms),
      'million steps': rounded(timing.steps / 1e6),
      'peak MB': rounded(timing.peakMb),
    }
    rows.push({
      algorithm,
      organization,
      queries,
      phones: clients * count,
      ...figures,
      'modelled J': Math.round(timing.energy),
    })
    return timing
  }

  const sorted = { algorithm: 'best', organization: 'sorted', repeats: 5 } as const
  const bose = await time({ ...sorted, algorithm: 'bose', queries: 1000, repeats: 1 })
  const thousand = await time({ ...sorted, queries: 1000 })
  const large = [await time({ ...sorted, queries: 10_000, repeats: 3 })]
  for (const organization of ['indexed', 'clustered'] as const)
    large.push(await time({ ...sorted, organization, queries: 10_000, repeats: 1 }))
  const few = await time({ ...sorted, queries: 2000, clients: 1000 })
  const many = await time({ ...sorted, queries: 2000, clients: 1000, count: 1000 })
  printTable('Planning at scale, on Table I at ratio 0.35', rows)

  return {
    ...paper,
    'speedup-vs-bose': bose.ms / thousand.ms,
    'energy-vs-bose': thousand.energy / bose.energy,
    'growth-10x': large[0].ms / thousand.ms,
    'peak-heap-mb': Math.max(...large.map(({ peakMb }) => peakMb)),
    'million-vs-thousand-phones': many.ms / few.ms,
  }
}
