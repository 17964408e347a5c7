import type { Output } from './graph/plan.ts'
import { expand } from './operators/bag.ts'
import { createOperators, type Flows, runStep } from './operators/dataflow.ts'
import { KeyedRows } from './operators/keyed-rows.ts'
import { type Batch, EMPTY } from './operators/operator.ts'
import { rowOrder } from './operators/order.ts'
import { columnIndex, type Events, type Row, type Schema } from './schema.ts'
import type { Params } from './sql/bind-expression.ts'
import { compile } from './sql/compile.ts'
import { type RowObject, toRowObject } from './values.ts'

export interface OfflineStream {
  name: string
  schema: Schema
  events: Events
}

/**
 * Runs a query with no server, as one step in which nothing is late and after which every window
 * is closed. `now()` is the newest event's time, or `clockMs` where events have none.
 */
export function runOffline(
  sql: string,
  streams: OfflineStream[],
  params: Params,
  clockMs: number,
): { columns: Output['columns']; rows: RowObject[] } {
  const { nodes, root, output } = compile(
    { sql },
    { streams: streams.map((stream, id) => ({ ...stream, id })) },
    params,
  )
  const flows: Flows = new Map()
  for (const { id, spec } of nodes) {
    if (spec.op === 'scan') flows.set(id, contents(streams[spec.stream], spec.time !== undefined))
    if (spec.op !== 'clock') continue
    flows.set(id, { rows: [[spec.stream === undefined ? clockMs : newestTime(streams[spec.stream])]] })
  }
  const rows = expand(runStep(nodes, createOperators(nodes), flows).get(root) ?? EMPTY)
  const ordered =
    output.order.length > 0 || output.kind === 'table' ? rows.toSorted(rowOrder(output.order)) : rows
  return { columns: output.columns, rows: ordered.map((row) => toRowObject(output.columns, row)) }
}

function contents({ schema, events }: OfflineStream, timed: boolean): Batch {
  if (!schema.key)
    return { rows: timed ? events.rows.map((row) => [...row, false]) : events.rows, watermark: Infinity }
  const table = new KeyedRows(schema)
  table.apply(table.changeFor(events))
  return { rows: table.rows() }
}

function newestTime({ schema, events }: OfflineStream): number | null {
  const at = columnIndex(schema, schema.time as string)
  const newest = events.rows.reduce((time: number, row: Row) => Math.max(time, row[at] as number), -Infinity)
  return newest === -Infinity ? null : newest
}
