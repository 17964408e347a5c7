import type { QueryRequest, TableDeclaration } from '../graph/subscription.ts'
import type { Warning } from '../mashup/pipe.ts'
import type { Listening } from '../placement/profiles.ts'
import type { Problem } from '../problem.ts'
import type { RowObject } from '../values.ts'

export type { TableDeclaration }

export interface ClientOptions {
  channel: string
  /** Not needed for a public channel. A function is called at the start, and again when its token is refused. */
  token?: string | (() => string | Promise<string>)
  /** What the planner takes this device to be: `lte` (the default), `wifi`, or one of the channel's own. */
  profile?: string
  /** By default `selected` on an indexed channel and `whole` on any other. */
  listening?: Listening
  /** What `save` gave. A query that is watched again within a minute goes on where it stopped. */
  state?: string
  fetch?: (url: string, init: RequestInit) => Promise<Response>
}

export interface WatchOptions {
  params?: QueryRequest['params']
  /** How stale the result may be. The default, 0, waits on the edge for each cycle. */
  freshMs?: number
  /** For a stream of rows, how many of the newest stay in `rows`. 10,000 by default. */
  maxRows?: number
}

/** `offline` tries again by itself. `error` and `closed` are final. */
export type Status = 'connecting' | 'live' | 'offline' | 'error' | 'closed'

export interface Change<R = RowObject> {
  op: 'insert' | 'delete'
  row: R
}

export interface Update<R = RowObject> {
  rows: R[]
  /** What happened since the last update, in order. */
  changes: Change<R>[]
  status: Status
  /** The edge's time up to which the result is complete, once there is one. */
  asOf?: string
  /** For a running aggregate, or a window longer than what its stream had kept, the time from which it counts. */
  since?: string
  /** How many of the query's operators run on each side. */
  plan?: { edge: number; phone: number }
  /** On the one update that follows a gap: why rows may have been missed. A table's rows are right again. */
  gap?: string
  /** Why the status is `offline` or `error`. */
  error?: Problem
}

export interface LiveQuery<R = RowObject> {
  /** The result now, with no `changes`. */
  readonly current: Update<R>
  /** Calls `listener` at each change, and at once if there already is a result. Gives a function that stops it. */
  subscribe(listener: (update: Update<R>) => void): () => void
  /** The result, as soon as the query is live. It rejects if the query fails or is closed first. */
  ready(): Promise<Update<R>>
  close(): void
}

export interface LocalTable {
  /** A row replaces the one with its key. One bad row refuses them all. */
  upsert(rows: object | object[]): LocalTable
  /** Takes rows, of which only the key matters. */
  delete(rows: object | object[]): LocalTable
  rows(): RowObject[]
}

export interface PipeResult<I = RowObject> {
  items: I[]
  /** A feed that failed gives one of these and its last good items. */
  warnings: Warning[]
}

export interface ClientStats {
  requests: number
  /** Of response bodies. */
  bytes: number
  /** The operators running on this device. One that two queries share counts once. */
  operators: number
  /** Rows through those operators, at the cost that the planner assumes for each. */
  processorCycles: number
}

export interface Client {
  /** Declares a table that stays on this device, or gives the one already declared. */
  table(name: string, declaration?: TableDeclaration): LocalTable
  watch<R = RowObject>(sqlOrName: string, options?: WatchOptions): LiveQuery<R>
  /** Runs a stored pipe once. It needs the listen scope. */
  pipe<I = RowObject>(
    name: string,
    params?: Record<string, string | number | boolean>,
  ): Promise<PipeResult<I>>
  stats(): ClientStats
  /** The local tables, and each query's place and state, for `ClientOptions.state`. */
  save(): string
  /** Ends every query. Keep the lease if a saved state is to go on without a gap. */
  close(options?: { keepLease?: boolean }): Promise<void>
}
