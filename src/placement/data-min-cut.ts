import { type Branch, branches, roots } from './branches.ts'
import { broadcastBytes } from './energy.ts'
import type { Workload } from './workload.ts'

/**
 * The cut with the fewest bytes on the air, as each query's option number. The paths form trees, so
 * the paper's max-flow comes down to a choice at each node: its own output, or the best below it.
 */
export function dataMinCut(workload: Workload): number[] {
  const depths = workload.queries.map(() => 0)
  const solve = ({ queries, depth }: Branch): number => {
    const here = broadcastBytes(
      workload,
      queries.map((query) => workload.queries[query][depth]),
    )
    const endsHere = queries.some((query) => workload.queries[query].length === depth + 1)
    const below = endsHere
      ? Infinity
      : branches(workload, queries, depth + 1).reduce((sum, b) => sum + solve(b), 0)
    if (below <= here) return below
    for (const query of queries) depths[query] = depth
    return here
  }
  roots(workload).forEach(solve)
  return depths
}
