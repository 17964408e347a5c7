import type { AggregateCall, Expr, Kind, SortKey, Windowing } from '../graph/plan.ts'
import type { SqlType } from './types.ts'

// A query between binding and lowering. Its expressions name columns by ids that are unique in the
// query, so that the rewriter can reorder joins without renumbering anything.

export interface TypedColumn {
  name: string
  type: SqlType
}

/** Something that FROM can name, already in the plan. */
export interface Source {
  node: number
  kind: Kind
  /** The columns that SQL can name come first; `width` counts the hidden ones too. */
  columns: TypedColumn[]
  width: number
  /** Over positions: the time that windows go by. */
  time?: Expr
  /** The position of a visible column that gives that time away. */
  timeShownBy?: number
  key?: number[]
  /** Whether it depends on a local table. */
  local: boolean
}

export interface Relation {
  source: Source
  /** Column ids by position. */
  ids: number[]
  outer: boolean
  /** An outer join's conditions. An inner join's are in `where`. */
  on: Expr[]
}

export interface GroupBy {
  /** A key that is a plain column keeps that column's id. */
  keys: { id: number; expr: Expr }[]
  calls: { id: number; call: AggregateCall }[]
  window?: Windowing & { endId: number }
  having: Expr[]
}

export interface BoundQuery {
  relations: Relation[]
  where: Expr[]
  groupBy?: GroupBy
  /** The id that `now()` reads. */
  nowId: number
  /** The selected columns, then what only ORDER BY needs. */
  outputs: Expr[]
  columns: TypedColumn[]
  order: SortKey[]
  top?: { limit: number; offset: number }
  /** Where the result is events with a time: that time, and the id of a column that shows it. */
  time?: { expr: Expr; shownBy?: number }
}
