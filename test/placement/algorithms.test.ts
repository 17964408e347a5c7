import { expect, it } from 'vitest'
import { place } from '../../src/placement/algorithms.ts'
import { Budget } from '../../src/placement/budget.ts'
import { energy } from '../../src/placement/energy.ts'

const PROFILE = { bandwidth: 1, tunePower: 1, powerUpEnergy: 10, speed: 1, processPower: 1 }

/** `paths` are each query's nodes from its source on, and `audiences` each phone's queries. */
function workload(organization, nodes, paths, audiences, listening = 'whole') {
  return {
    organization,
    indexEntryBytes: 4,
    requestBytes: 500,
    nodes: nodes.map(([bytes, cycles = 0]) => ({ bytes, cycles, presence: 1 })),
    queries: paths.map((path) => path.map((at, i) => ({ at, reads: [at], runs: path.slice(i + 1) }))),
    cohorts: audiences.map((queries) => ({ size: 1, profile: PROFILE, listening, queries })),
  }
}

const cuts = (placement) => placement.map((option) => option.at)

it('a sorted cycle charges each phone for all up to its last result, in order of R/|D|', () => {
  const sorted = workload('sorted', [[100], [30], [40]], [[0], [1], [2]], [[0], [1], [2], [2]])
  // The order is 2 (2/40), 1 (1/30), 0 (1/100).
  expect(energy(sorted, place(sorted, 'server-ops'))).toBe(170 + 70 + 40 + 40 + 4 * 10)
})

it('an indexed cycle charges the index, its own results and a power-up for each', () => {
  const indexed = workload('indexed', [[100], [30], [40]], [[0], [1], [2]], [[0, 1], [2]])
  expect(energy(indexed, place(indexed, 'server-ops'))).toBe(12 + 130 + 3 * 10 + (12 + 40 + 2 * 10))
})

it('selected listening charges its own results, one request and one power-up', () => {
  const selected = workload('indexed', [[100], [30], [40]], [[0], [1], [2]], [[0, 1]], 'selected')
  expect(energy(selected, place(selected, 'server-ops'))).toBe(130 + 500 + 10)
})

it('a result and an operator that two queries of one phone share are paid for once', () => {
  const shared = workload(
    'sorted',
    [[100], [1, 7], [1, 2], [1, 3]],
    [
      [0, 1, 2],
      [0, 1, 3],
    ],
    [[0, 1]],
  )
  expect(energy(shared, place(shared, 'client-ops'))).toBe(100 + 10 + 7 + 2 + 3)
})

it('data-min-cut broadcasts a shared prefix only where that is smaller than all that follows it', () => {
  const paths = [
    [0, 1, 2],
    [0, 1, 3],
  ]
  expect(cuts(place(workload('sorted', [[900], [50], [30], [30]], paths, [[0, 1]]), 'data-min-cut'))).toEqual(
    [1, 1],
  )
  expect(cuts(place(workload('sorted', [[900], [50], [20], [20]], paths, [[0, 1]]), 'data-min-cut'))).toEqual(
    [2, 3],
  )
})

it('bose gives back to the edge what costs phones more to run than to hear, past a larger output if need be', () => {
  const costly = workload(
    'indexed',
    [[50], [900, 10], [80, 100], [80, 10]],
    [
      [0, 1, 2],
      [0, 3],
    ],
    [[0], [1]],
  )
  expect(cuts(place(costly, 'data-min-cut'))).toEqual([0, 0])
  expect(cuts(place(costly, 'bose'))).toEqual([2, 0])
})

it('bose stops within its budget on a prefix with very many branches, and keeps what it has gained', () => {
  const paths = Array.from({ length: 300 }, (_, i) => [0, i + 1])
  const wide = workload(
    'indexed',
    [[50], ...paths.map(() => [60, 100])],
    paths,
    paths.map((_, i) => [i]),
    'selected',
  )
  expect(energy(wide, place(wide, 'bose', new Budget(100_000)))).toBeLessThan(
    energy(wide, place(wide, 'data-min-cut')),
  )
})

/** One source with a branch for each query, no two of one size. */
function widePrefix(organization, branches) {
  const paths = Array.from({ length: branches }, (_, i) => [0, i + 1])
  const nodes = [[50], ...paths.map((_, i) => [60 + i, 1e6])]
  return workload(
    organization,
    nodes,
    paths,
    paths.map((_, i) => [i]),
  )
}

it('bose does not overflow the stack on a prefix with 10,000 branches', () => {
  expect(place(widePrefix('indexed', 10_000), 'bose', new Budget(5_000_000))).toHaveLength(10_000)
})

it.each(['sorted', 'clustered'])(
  'setting out on a wide %s prefix does not overrun the budget',
  (organization) => {
    const budget = new Budget(1_000_000)
    place(widePrefix(organization, 3000), 'bose', budget)
    expect(budget.spent).toBeLessThan(1.1 * budget.limit)
  },
)
