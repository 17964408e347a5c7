// A generated case as plain JSON. The SQL under test and the oracle's SQLite text are both written from it.
import type { Events, Row, Schema, Value } from '../../src/schema.ts'

export type Type = 'number' | 'text' | 'boolean' | 'timestamp'

/** Columns of one domain share their values, so a join on them finds matches. */
export type Domain = 'symbol' | 'lot'

export type Term = { type: Type; domain?: Domain } & (
  | { is: 'column'; alias: string; name: string }
  | { is: 'constant'; value: Value; parameter?: string }
  | { is: 'window'; edge: 'window_start' | 'window_end' }
  /** `form` is a key of FORMS. */
  | { is: 'form'; form: string; args: Term[] }
  | { is: 'aggregate'; fn: 'count' | 'sum' | 'avg' | 'min' | 'max'; arg?: Term }
)

export interface FromItem {
  source: string
  alias: string
  outer: boolean
  on: Term[]
}

/** Its columns are named c0, c1 and so on. */
export interface Query {
  name: string
  from: FromItem[]
  where: Term[]
  group?: { keys: Term[]; window?: { slideMs: number; sizeMs: number }; having: Term[] }
  select: Term[]
  order: { term: Term; descending: boolean; nulls?: 'FIRST' | 'LAST' }[]
  top?: { limit: number; offset: number }
}

export interface Stream {
  id: number
  name: string
  schema: Schema
  /** On streams that have a time. */
  latenessMs?: number
}

export type LocalTable = Schema & { name: string }

/** By name, and only what has input in this step. A deleted row holds its key, and nulls. */
export interface Step {
  tables: Record<string, Events>
  local: Record<string, Events>
  events: Record<string, Row[]>
}

export interface Scenario {
  seed: number
  /** The event streams and edge tables that the queries read. */
  streams: Stream[]
  /** The local tables that the queries read. */
  tables: LocalTable[]
  /** Named queries, each after those that it reads. */
  queries: { name: string; sql: string; tables: LocalTable[] }[]
  sql: string
  params: Record<string, Value>
  /** Whether the result is rows that only arrive, or a table that changes. */
  kind: 'events' | 'table'
  steps: Step[]
  /** The named queries and then the query itself. */
  descriptions: Query[]
}
