import { bose } from './bose.ts'
import { dataMinCut } from './data-min-cut.ts'
import type { Placement, Workload } from './workload.ts'

export const ALGORITHMS = ['server-ops', 'client-ops', 'data-min-cut', 'bose'] as const
export type Algorithm = (typeof ALGORITHMS)[number]

/** `budget` counts visits to a query while pricing candidates, since a Worker cannot time itself. */
export function place(workload: Workload, algorithm: Algorithm, budget = Infinity): Placement {
  const { queries, cohorts } = workload
  const visits = cohorts.reduce((sum, cohort) => sum + cohort.queries.length, queries.length)
  const depths = {
    'server-ops': () => queries.map((options) => options.length - 1),
    'client-ops': () => queries.map(() => 0),
    'data-min-cut': () => dataMinCut(workload),
    bose: () => bose(workload, budget / visits),
  }[algorithm]()
  return depths.map((depth, query) => queries[query][depth])
}
