import { type Branch, branches } from './branches.ts'
import { dataMinCut } from './data-min-cut.ts'
import { energy } from './energy.ts'
import type { Workload } from './workload.ts'

/** Cutting each of these branches at its node. */
type Move = Branch[]

/**
 * BOSe*: start from DataMinCut, then again and again give back to the edge the operator segment that
 * saves most energy. Candidates are priced by the exact model, since Eq. 7–11 miss cases. They
 * multiply across branches, so after `maxEvaluations` it makes the best move found and stops.
 */
export function bose(workload: Workload, maxEvaluations = Infinity): number[] {
  let depths = dataMinCut(workload)
  let evaluations = 0
  const price = (candidate: number[]): number => {
    evaluations++
    return energy(
      workload,
      candidate.map((depth, query) => workload.queries[query][depth]),
    )
  }

  for (let least = price(depths), improved = true; improved; ) {
    const current = depths
    improved = false
    for (const move of candidates(workload, current)) {
      if (evaluations >= maxEvaluations) return depths
      const candidate = [...current]
      for (const { queries, depth } of move) for (const query of queries) candidate[query] = depth
      const cost = price(candidate)
      if (cost < least * (1 - 1e-12)) [depths, least, improved] = [candidate, cost, true]
    }
  }
  return depths
}

/** For each edge on the air, every segment that follows it, downward and across branches. */
function* candidates(workload: Workload, depths: number[]): Generator<Move> {
  const edges = new Map<number, Branch>()
  for (const [query, depth] of depths.entries()) {
    const { at } = workload.queries[query][depth]
    const edge = edges.get(at) ?? { queries: [], depth }
    if (edge.depth === depth) edge.queries.push(query)
    edges.set(at, edge)
  }
  for (const edge of edges.values()) {
    for (const move of movesBelow(workload, edge)) if (move.length > 0) yield move
  }
}

/** Each branch below either stays, or moves down to its own node and perhaps beyond. */
function* movesBelow(workload: Workload, { queries, depth }: Branch): Generator<Move> {
  const below = branches(workload, queries, depth + 1)
  function* choices(branch: Branch): Generator<Move> {
    for (const further of movesBelow(workload, branch)) yield [branch, ...further]
  }
  // An odometer, since a node may have more branches than the stack has room for.
  const wheels = below.map(choices)
  const shown: Move[] = below.map(() => [])
  for (;;) {
    yield shown.flat()
    let i = 0
    for (; i < below.length; i++) {
      const turned = wheels[i].next()
      shown[i] = turned.done ? [] : turned.value
      if (!turned.done) break
      wheels[i] = choices(below[i])
    }
    if (i === below.length) return
  }
}
