import type { Expr, Windowing } from '../graph/plan.ts'
import type { BoundQuery, GroupBy, Relation } from './bound.ts'
import { columnsOf, mapColumns } from './exprs.ts'
import { preferEdgeColumns } from './prefer-edge.ts'

/** A relation with the conditions that it can meet alone. */
export interface Input {
  relation: Relation
  where: Expr[]
}

export interface JoinStage {
  stage: 'join'
  input: Input
  keys: [left: Expr, right: Expr][]
  on: Expr[]
}

export type Stage =
  | JoinStage
  | { stage: 'filter'; where: Expr[] }
  | { stage: 'window'; window: Windowing; endId: number }
  /** With `window`, the aggregate does the windowing itself. */
  | ({ stage: 'aggregate'; ownsWindow: boolean } & Omit<GroupBy, 'having'>)

/** The driving input, what happens to its rows in order, and the final columns. */
export interface Pipeline {
  driver: Input
  stages: Stage[]
  outputs: Expr[]
}

/**
 * Orders a query's work: filters as early as they can go, and joins to local tables as late, since
 * everything from the first of those onward must run on the phone. `clock` gives `now()` as a table.
 */
export function rewrite(bound: BoundQuery, clock: () => Relation): Pipeline {
  const query = preferEdgeColumns(bound)
  const { groupBy, nowId } = query
  const before = groupBy ? groupInputs(groupBy) : query.outputs
  const relations = [...query.relations]
  const conditions = [...query.where, ...relations.flatMap((relation) => relation.on)]
  if (relations.length === 0 || columnsOf(...conditions, ...before).includes(nowId)) relations.push(clock())

  const { driver, stages } = orderJoins(relations, query.where)
  if (!groupBy) return { driver, stages, outputs: query.outputs }

  const running = driver.relation.source.kind === 'events' && !groupBy.window
  const { keys, deferred, expand } = running ? nothingDeferred(groupBy) : deferLocalJoins(stages, groupBy)
  const { window, calls } = groupBy
  const ownsWindow = stages.length === 0
  if (window && !ownsWindow) stages.unshift({ stage: 'window', window, endId: window.endId })
  stages.push({ stage: 'aggregate', keys, calls, window, ownsWindow })

  const having = groupBy.having.map(expand)
  const outputs = query.outputs.map(expand)
  const grouped = new Set([...keys, ...calls].map(({ id }) => id).concat(window?.endId ?? []))
  const early = having.filter((expr) => within(expr, grouped))
  stages.push(...filters(early))
  if (!grouped.has(nowId) && columnsOf(...having, ...outputs).includes(nowId)) {
    stages.push({ stage: 'join', input: { relation: clock(), where: [] }, keys: [], on: [] })
  }
  stages.push(...deferred, ...filters(having.filter((expr) => !early.includes(expr))))
  return { driver, stages, outputs }
}

function groupInputs({ keys, calls }: Pick<GroupBy, 'keys' | 'calls'>): Expr[] {
  return [...keys.map((key) => key.expr), ...calls.map(({ call }) => call.arg)]
}

function within(expr: Expr, ids: Pick<Set<number>, 'has'>): boolean {
  return 'col' in expr ? ids.has(expr.col) : 'lit' in expr || expr.args.every((arg) => within(arg, ids))
}

function filters(where: Expr[]): Stage[] {
  return where.length > 0 ? [{ stage: 'filter', where }] : []
}

/** The expressions that a stage reads from the rows that reach it. */
export function readBy(stage: Stage): Expr[] {
  switch (stage.stage) {
    case 'filter':
      return stage.where
    case 'join':
      return [...stage.keys.flat(), ...stage.on]
    case 'window':
      return [stage.window.time]
    case 'aggregate': {
      const { window, ownsWindow } = stage
      return [...groupInputs(stage), ...(window ? [ownsWindow ? window.time : { col: window.endId }] : [])]
    }
  }
}

/** Inner joins may go in any order, and a left join anywhere after the relations that its ON reads. */
function orderJoins(relations: Relation[], where: Expr[]): { driver: Input; stages: Stage[] } {
  let pending = where
  const take = (ids: ReadonlySet<number>): Expr[] => {
    const taken = pending.filter((expr) => within(expr, ids))
    pending = pending.filter((expr) => !within(expr, ids))
    return taken
  }

  const isClock = ({ source }: Relation): boolean => source.columns.length === 0
  const first =
    relations.find(({ source }) => source.kind === 'events') ??
    relations.find((relation) => !relation.outer && !relation.source.local && !isClock(relation)) ??
    relations[0]
  const present = new Set(first.ids)
  const driver = { relation: first, where: take(present) }
  const stages: Stage[] = []

  // Lowest first: a join with a condition before a cross join, then the edge's tables before the phone's.
  const rank = (relation: Relation): number => {
    const own = new Set(relation.ids)
    const both = { has: (id: number) => own.has(id) || present.has(id) }
    if (!relation.on.every((expr) => within(expr, both))) return Infinity
    const linked =
      relation.outer || isClock(relation) || pending.some((e) => within(e, both) && !within(e, own))
    return (linked ? 0 : 2) + (relation.source.local ? 1 : 0)
  }

  for (let left = relations.filter((relation) => relation !== first); left.length > 0; ) {
    const ranks = left.map(rank)
    const relation = left[ranks.indexOf(Math.min(...ranks))]
    left = left.filter((each) => each !== relation)
    const own = new Set(relation.ids)
    const both = new Set([...present, ...own])
    stages.push(joinStage(relation, relation.outer ? relation.on : take(both), present, own))
    for (const id of own) present.add(id)
    stages.push(...filters(take(present)))
  }
  return { driver, stages }
}

function joinStage(relation: Relation, conditions: Expr[], left: Set<number>, right: Set<number>): JoinStage {
  const stage: JoinStage = { stage: 'join', input: { relation, where: [] }, keys: [], on: [] }
  for (const condition of conditions) {
    const sides = 'fn' in condition && condition.fn === 'eq' ? condition.args : []
    const fromLeft = sides.find((side) => within(side, left) && !within(side, right))
    const fromRight = sides.find((side) => within(side, right) && !within(side, left))
    if (within(condition, right)) stage.input.where.push(condition)
    else if (fromLeft && fromRight) stage.keys.push([fromLeft, fromRight])
    else stage.on.push(condition)
  }
  return stage
}

interface Deferral {
  keys: GroupBy['keys']
  deferred: Stage[]
  /** Spells out the keys that the aggregate no longer computes. */
  expand(expr: Expr): Expr
}

function nothingDeferred({ keys }: GroupBy): Deferral {
  return { keys, deferred: [], expand: (expr) => expr }
}

/**
 * Moves the last joins of `stages` to after the aggregate, where that cannot change a group: the
 * join finds at most one row, by a local table's key, from grouped columns alone, and no aggregate
 * reads that row. The edge can then aggregate once for all phones.
 */
function deferLocalJoins(stages: Stage[], groupBy: GroupBy): Deferral {
  const start = stages.findIndex((stage) => stage.stage === 'join' && stage.input.relation.source.local)
  const tail = start < 0 ? [] : stages.slice(start)
  const joins = tail.filter((stage) => stage.stage === 'join')
  const joined = new Set(joins.flatMap(({ input }) => input.relation.ids))
  const touches = (expr: Expr): boolean => columnsOf(expr).some((id) => joined.has(id))
  const keys = groupBy.keys.filter((key) => !touches(key.expr))
  const moved = groupBy.keys.filter((key) => touches(key.expr))
  const known = new Set([...joined, ...keys.map((key) => key.id)])

  const findsOneRow = ({ input: { relation }, keys: pairs }: JoinStage): boolean =>
    relation.source.key?.every((at) =>
      pairs.some(([, right]) => 'col' in right && right.col === relation.ids[at]),
    ) ?? false
  const safe =
    joins.length > 0 &&
    joins.every(findsOneRow) &&
    !groupBy.calls.some(({ call }) => touches(call.arg)) &&
    [...tail.flatMap(readBy), ...moved.map((key) => key.expr)].every((expr) => within(expr, known))
  if (!safe) return nothingDeferred(groupBy)

  stages.length = start
  const expand = (expr: Expr): Expr => mapColumns(expr, (id) => moved.find((key) => key.id === id)?.expr)
  return { keys, deferred: tail, expand }
}
