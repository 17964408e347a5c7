// EBBCAST_SEEDS=500000 runs more inputs for each parser, and EBBCAST_FIRST_SEED=123 EBBCAST_SEEDS=1 repeats one.
import { describe, expect, test } from 'vitest'
import { runCapped } from '../fuzz/capped.ts'
import { SEEDS_FOR_A_SHARE, seedsOf } from '../fuzz/harness.ts'
import { TARGETS } from '../fuzz/targets.ts'

const TIMES_THE_SHORT_RUN = 10

// Each case has a timeout of its own, so a campaign may be as long as is asked.
describe.each(Object.entries(TARGETS))('%s, in bounded time and memory', { timeout: 0 }, (name, target) => {
  test('any input ends in a value or a typed error', async () => {
    const seeds = seedsOf(TIMES_THE_SHORT_RUN * target.seeds)
    const values = await runCapped(name, seeds)
    if (seeds.count >= SEEDS_FOR_A_SHARE) expect(values / seeds.count).toBeGreaterThan(target.share)
  })

  test('so does each shape that grows', async () => {
    await expect(runCapped(name)).resolves.toBeLessThanOrEqual(Object.keys(target.shapes).length)
  })
})
