import type { GraphBuilder } from '../graph/builder.ts'
import { spine } from '../graph/plan.ts'
import { columnIndex, type Schema } from '../schema.ts'
import type { BoundQuery, Relation, Source } from './bound.ts'
import { apply } from './exprs.ts'
import type { LocalTable, StreamEntry } from './namespace.ts'

// The three kinds of node that have no input.

export function localSource(table: LocalTable, graph: GraphBuilder): Source {
  const node = graph.add({ op: 'local', table: table.name, columns: table.columns, key: table.key }, 'table')
  return { ...sourceOf(table, node), kind: 'table', local: true }
}

export function streamSource({ id, schema }: StreamEntry, graph: GraphBuilder): Source {
  const at = schema.key || schema.time === undefined ? undefined : columnIndex(schema, schema.time)
  const source = sourceOf(
    schema,
    graph.add({ op: 'scan', stream: id, time: at }, schema.key ? 'table' : 'events'),
  )
  if (at === undefined) return source
  const isLate = { col: source.width }
  const time = apply('case', isLate, { lit: null }, { col: at })
  return { ...source, width: source.width + 1, time, timeShownBy: at }
}

/** `now()` follows the watermark of the events that the query reads, if they have one. */
export function clockRelation({ relations, nowId }: BoundQuery, graph: GraphBuilder): Relation {
  const events = relations.find(({ source }) => source.kind === 'events')
  const driver = events && spine(graph.nodes, events.source.node)[0].spec
  const stream = driver?.op === 'scan' && driver.time !== undefined ? driver.stream : undefined
  const node = graph.add({ op: 'clock', stream }, 'table')
  return {
    source: { node, kind: 'table', columns: [], width: 1, local: false },
    ids: [nowId],
    outer: false,
    on: [],
  }
}

function sourceOf(schema: Schema, node: number): Source {
  const { columns } = schema
  const key = schema.key?.map((name) => columnIndex(schema, name))
  return { node, kind: key ? 'table' : 'events', columns, width: columns.length, key, local: false }
}
