import { decodeBatch } from '../../broadcast/decode-batch.ts'
import { type Graph, looksBack, type PlanNode, type ScanSpec, spine, windowingOf } from '../../graph/plan.ts'
import { LIMITS } from '../../limits.ts'
import { concatenate, consolidate } from '../../operators/bag.ts'
import type { Flows } from '../../operators/dataflow.ts'
import { type Batch, leastWatermark } from '../../operators/operator.ts'
import type { Remote } from '../../remote.ts'
import { fitRows } from '../../schema.ts'
import type { Stream } from '../stream/stream.ts'
import { type Inputs, type Intake, PAGE_ROWS, type Progress, readPages } from './intake.ts'

export function streamOf({ spec }: PlanNode): number {
  return (spec as ScanSpec).stream
}

/** The stream at the start of a node's driving path. */
export function drivingStream(graph: Graph, node: PlanNode): number {
  return streamOf(spine(graph, node.id)[0])
}

/** The source nodes of one graph, fed from Streams and from the clock. */
export class Sources implements Inputs {
  readonly #reader: number
  readonly #stream: (id: number) => Remote<Stream>
  readonly #nodes: PlanNode[] = []
  #pageRows = PAGE_ROWS
  readonly spans = new Map<number, number>()

  constructor(reader: number, stream: (id: number) => Remote<Stream>) {
    this.#reader = reader
    this.#stream = stream
  }

  /** Takes note of a node that has joined the graph. */
  include(graph: Graph, node: PlanNode): void {
    const { spec } = node
    if (spec.op === 'scan' || spec.op === 'clock') this.#nodes.push(node)
    if (spec.op === 'clock') for (const id of spec.streams ?? []) this.spans.set(id, this.spans.get(id) ?? 0)
    const reads = spec.op === 'scan' || looksBack(node) ? [drivingStream(graph, node)] : []
    for (const id of reads) this.spans.set(id, Math.max(this.spans.get(id) ?? 0, spanOf(node)))
    const window = windowingOf(node)
    // A hopping window gives each event several times, so its steps take fewer.
    const copies = Math.max(1, window ? window.sizeMs / window.slideMs : 1)
    this.#pageRows = Math.min(this.#pageRows, Math.ceil(LIMITS.stepRows / 4 / copies))
  }

  get hasClock(): boolean {
    return this.#nodes.some(({ spec }) => spec.op === 'clock')
  }

  async next(before: Progress, time: number, mostRows: number): Promise<Intake> {
    const tables = this.#nodes
      .filter(({ spec, kind }) => spec.op === 'scan' && kind === 'table')
      .map(streamOf)
    const { pages, after, ...rest } = await readPages(
      [...this.spans.keys()],
      new Set(tables),
      before,
      time,
      (id) => this.#stream(id).read(this.#reader, before.positions[id], Math.min(mostRows, this.#pageRows)),
    )
    const flows: Flows = new Map()
    for (const node of this.#nodes) {
      const page = pages.get(streamOf(node))
      if (node.spec.op === 'clock') {
        const rows = [...clockRows(node, before), ...clockRows(node, after)]
        flows.set(node.id, consolidate({ rows, weights: [-1, 1] }))
      } else {
        // Even with no rows, since an operator with several inputs takes the least of their watermarks.
        const { watermark } = after.positions[streamOf(node)]
        flows.set(node.id, {
          ...consolidate(batchOf(page?.entries ?? [], node)),
          watermark: watermark ?? undefined,
        })
      }
    }
    const gaps = this.#nodes.filter((node) => pages.get(streamOf(node))?.gap).map((node) => node.id)
    return { flows, after, gaps, ...rest }
  }

  /** The rows of a table or a clock. */
  async contents(node: PlanNode, at: Progress): Promise<Batch> {
    if (node.spec.op === 'clock') return { rows: clockRows(node, at) }
    const id = streamOf(node)
    return batchOf([await this.#stream(id).snapshot(at.positions[id].cursor)], node)
  }

  /**
   * A stream's past events, a step's worth at a time: those from `fromTime` on, with the late ones only if
   * asked, or else all that it retains. The last batch carries the watermark of `at`.
   */
  async *history(
    node: PlanNode,
    at: Progress,
    fromTime?: number,
    withLate = false,
  ): AsyncGenerator<Batch & { since: number | null }> {
    const id = streamOf(node)
    const { cursor, watermark } = at.positions[id]
    const time = node.spec.op === 'scan' ? (node.spec.time as number) : 0
    const bound = fromTime === undefined ? undefined : Math.max(fromTime, Number.MIN_SAFE_INTEGER)
    for (let after = 0, more = true; more; ) {
      const page = await this.#stream(id).history({
        after,
        through: cursor,
        fromTime: bound,
        maxRows: this.#pageRows,
      })
      const { rows } = batchOf(page.entries, node)
      after = page.position.cursor
      more = page.more
      yield {
        rows:
          bound === undefined
            ? rows
            : rows.filter((row) => (row[time] as number) >= bound && (withLate || !row.at(-1))),
        watermark: (more ? page.position.watermark : watermark) ?? undefined,
        since: page.since,
      }
    }
  }
}

/** How far back from the watermark the events lie that a node is rebuilt from. */
function spanOf(node: PlanNode): number {
  const window = windowingOf(node)
  if (window) return window.sizeMs + window.slideMs
  return node.spec.op === 'expire' ? Math.max(1, node.spec.keepMs) : 0
}

/** Entries from before and after a stream gained columns differ in width. */
function batchOf(entries: Uint8Array[], node: PlanNode): Batch {
  const { width, time } = node.spec as ScanSpec
  return concatenate(
    entries
      .map(decodeBatch)
      .map((batch) => ({ ...batch, rows: fitRows(batch.rows, width, Number(time !== undefined)) })),
  )
}

function clockRows({ spec }: PlanNode, at: Progress): Batch['rows'] {
  if (spec.op !== 'clock' || !spec.streams) return [[at.time]]
  const inputs = spec.streams.map((id) => ({ rows: [], watermark: at.positions[id].watermark ?? undefined }))
  return [[leastWatermark(inputs) ?? null]]
}
