/** @module-tag long */
// test/stress/fuzz.test.ts runs many more seeds, and the shapes, under a cap on memory and time.
import { expect, test } from 'vitest'
import { describeCase, givesValue, SEEDS_FOR_A_SHARE, seedsOf } from './harness.ts'
import { TARGETS } from './targets.ts'

test.each(Object.entries(TARGETS))('%s: any input ends in a value or a typed error', (_, target) => {
  const { first, count } = seedsOf(target.seeds)
  let values = 0
  for (let seed = first; seed < first + count; seed++) {
    try {
      if (givesValue(target, seed)) values++
    } catch (cause) {
      throw new Error(describeCase(target, seed), { cause })
    }
  }
  if (count >= SEEDS_FOR_A_SHARE) expect(values / count).toBeGreaterThan(target.share)
})
