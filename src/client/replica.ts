import { decodeEnd, decodeKeyframe, type Keyframe } from '../broadcast/decode.ts'
import { decodeBatch } from '../broadcast/decode-batch.ts'
import type { Segment } from '../broadcast/format.ts'
import type { Apply, Flows } from '../operators/dataflow.ts'
import type { Batch, Operator } from '../operators/operator.ts'
import { cyclesPerRow } from '../placement/costs.ts'
import { Problem } from '../problem.ts'
import { sameName, type Table } from './local-tables.ts'
import type { LocalRows, Query } from './query.ts'

/** Runs the phone's operators: local tables, keyframes and broadcast steps go in, results come out. */
export class Replica {
  readonly tables: Table[] = []
  processorCycles = 0

  table(name: string): Table | undefined {
    return this.tables.find((table) => sameName(table.name, name))
  }

  open(query: Query, keyframe: Keyframe, step: number): void {
    guarded(query, () => query.open(keyframe, step, this.#localRows))
  }

  /** A change to a local table is a step of its own, for every query that reads the table. */
  changeTable(queries: Query[], table: Table, change: Batch): void {
    const once = this.#once()
    for (const query of queries) {
      const flows: Flows = new Map()
      for (const { id, spec } of query.nodes) {
        if (spec.op === 'local' && sameName(spec.table, table.name)) flows.set(id, table.shape(spec, change))
      }
      if (flows.size > 0) guarded(query, () => query.run(flows, once))
    }
  }

  /** Replays, step by step, what a run of cycles holds for queries that were all listening for it. */
  receive(queries: Query[], segments: Segment[]): void {
    for (const prefix of new Set(queries.map(prefixOf))) {
      const group = queries.filter((query) => prefixOf(query) === prefix)
      const ids = new Set(group.flatMap(segmentIds))
      const steps = new Map<number, Segment[]>()
      for (const segment of segments) {
        if (ids.has(segment.id)) steps.set(segment.step, [...(steps.get(segment.step) ?? []), segment])
      }
      for (const [step, own] of [...steps].sort(([a], [b]) => a - b)) {
        const due = group.filter((query) => query.need === 'cycles' && query.place.step < step)
        if (due.length > 0) this.#step(due, step, own)
      }
    }
  }

  #step(due: Query[], step: number, segments: Segment[]): void {
    const segmentsOf = (query: Query): Segment[] =>
      segments.filter(({ id }) => segmentIds(query).includes(id))
    for (const query of due) {
      if (segmentsOf(query).some(({ previous }) => previous > query.place.step))
        query.lose('A segment was missed.')
    }
    const ready = due.filter((query) => query.need === 'cycles')
    share(ready)

    const batches: Flows = new Map()
    const once = this.#once()
    for (const query of ready) {
      guarded(query, () => {
        const own = segmentsOf(query)
        const mark = own.find(({ kind }) => kind !== 'rows')
        const flows: Flows = new Map()
        for (const { id, payload } of own.filter(({ kind }) => kind === 'rows')) {
          flows.set(id, batches.get(id) ?? decodeBatch(payload))
          batches.set(id, flows.get(id) as Batch)
        }
        if (mark?.kind === 'end') return end(query, decodeEnd(mark.payload))
        query.run(flows, once)
        query.place.step = step
        if (mark) query.move(decodeKeyframe(mark.payload), step, this.#localRows)
      })
    }
  }

  /** Lets a shared operator take its turn once, and gives its other queries the same output or failure. */
  #once(): Apply {
    const turns = new Map<Operator, Batch | Error>()
    return (operator, inputs, node) => {
      let turn = turns.get(operator)
      if (!turn) {
        this.processorCycles +=
          cyclesPerRow(node) * inputs.reduce((rows, input) => rows + input.rows.length, 0)
        try {
          turn = operator.step(inputs)
        } catch (error) {
          turn = error as Error
        }
        turns.set(operator, turn)
      }
      if (turn instanceof Error) throw turn
      return turn
    }
  }

  readonly #localRows: LocalRows = (spec) => {
    const table = this.table(spec.table)
    if (table) return table.shape(spec, { rows: table.rows.rows() })
    throw new Problem(
      'invalid-request',
      `This query reads the local table "${spec.table}". Declare it with client.table().`,
    )
  }
}

/** The ids under which the broadcast speaks to a running query. */
export function segmentIds({ subscription, place }: Query): number[] {
  return subscription?.air ? [subscription.air.query, ...place.cut] : []
}

function prefixOf(query: Query): number | undefined {
  return query.subscription?.air?.prefix
}

/** Queries about to take the same step have seen the same input, so their equal operators hold equal state. */
function share(queries: Query[]): void {
  const running = new Map<number, Operator>()
  for (const { operators } of queries) {
    for (const [id, own] of operators) {
      const operator = running.get(id) ?? own
      running.set(id, operator)
      operators.set(id, operator)
    }
  }
}

function end(query: Query, reason: Problem): void {
  if (reason.code === 'unknown-query' || reason.code === 'gap') query.lose(reason.message)
  else query.setStatus('error', reason)
}

function guarded(query: Query, work: () => void): void {
  try {
    work()
  } catch (error) {
    query.setStatus('error', error instanceof Problem ? error : new Problem('internal', `${error}`))
  }
}
