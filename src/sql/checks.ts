import { dependsOnLocal, needsHistory } from '../graph/pins.ts'
import { type Graph, type PlanNode, upstream } from '../graph/plan.ts'
import { LIMITS } from '../limits.ts'
import type { Name, Select } from './ast.ts'
import { isWindow } from './bind.ts'
import type { BoundQuery } from './bound.ts'
import { sqlError } from './error.ts'

/** A query that reads the private stream `secret` must run wholly on the edge, and show all that it sends. */
export function checkSealed(bound: BoundQuery, select: Select, secret: Name, hasParameters: boolean): void {
  const because = `"${secret.text}" is private, so a query that reads it`
  if (hasParameters || bound.relations.some(({ source }) => source.local)) {
    const rule = hasParameters ? 'takes no parameters' : 'joins no local table'
    throw sqlError(secret.at, `${because} ${rule}. Do that in a query that reads this one.`)
  }
  const hidden = bound.order.findIndex(({ col }) => col >= bound.columns.length)
  if (hidden >= 0) {
    throw sqlError(
      select.orderBy[hidden].term.at,
      `${because} must select what it orders by: phones do the ordering.`,
    )
  }
}

/** `count` is of operators, or of something that costs at least one operator each. */
export function checkOperators(count: number, at: number): void {
  if (count <= LIMITS.queryOperators) return
  throw sqlError(at, `A query may have at most ${LIMITS.queryOperators} operators, named queries included.`)
}

/** Refuses a query with an operator that is pinned both to the edge and to the phone. */
export function checkSides(graph: Graph, root: number, select: Select): void {
  const torn = upstream(graph, [root]).find(
    (node) => needsHistory(graph, node) && dependsOnLocal(graph, node.id),
  )
  if (!torn) return
  const { at, what, remedy } = explain(torn, select)
  throw sqlError(
    at ?? select.from[0].name.at,
    `${what} depends on all history, which only the edge has, but it reads a local table, which only the phone has. ${remedy}.`,
  )
}

function explain(
  { spec }: PlanNode,
  { groupBy, limit }: Select,
): { at?: number; what: string; remedy: string } {
  if (spec.op === 'top-k') {
    const remedy = 'Put the LIMIT in a named query and join its result'
    return { at: limit?.at, what: 'ORDER BY … LIMIT over all events', remedy }
  }
  if (spec.op === 'aggregate') {
    const remedy =
      'Bound it with GROUP BY tumble(…) or hop(…), or aggregate in a named query and join its result'
    return { at: groupBy[0]?.at, what: 'A running aggregate', remedy }
  }
  const what = 'A window over events that are already joined or windowed'
  return { at: groupBy.find(isWindow)?.at, what, remedy: 'Join in the query that has the window' }
}
