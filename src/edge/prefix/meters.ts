import { type Graph, spine, windowingOf } from '../../graph/plan.ts'
import { LIMITS } from '../../limits.ts'
import type { Flows } from '../../operators/dataflow.ts'
import type { Batch } from '../../operators/operator.ts'
import { newestClosedEnd } from '../../operators/panes.ts'
import { encodeIfFits } from './encoding.ts'
import { type Progress, watermarkOf } from './intake.ts'
import { drivingStream } from './sources.ts'

/** A segment's descriptor and checksum, near enough. */
const SEGMENT_OVERHEAD_BYTES = 13
/** An output that is not broadcast is encoded at one step in this many, to learn its size. */
const SAMPLE_EVERY = 8
const SAMPLE_ROWS = 2000

/** A node's output, on average, for each tick of the Disseminator. */
export interface Rate {
  rows: number
  bytes: number
  /** The share of ticks at which there is any. */
  presence: number
  /** The tick at which its interval ended. */
  tick: number
}

interface Meter {
  /** The tick and step at which counting began, and the window that had closed by then. */
  tick: number
  step: number
  closed: number | null
  rows: number
  segments: number
  sampledRows: number
  sampledBytes: number
  rate?: Rate
}

/** By node id. Plain JSON, stored with each step. */
export type Meters = Record<number, Meter>

export interface Moment {
  tick: number
  step: number
  progress: Progress
}

/** Keeps the meters of nodes still in the graph, and starts one for each new node. */
export function metersFor(graph: Graph, meters: Meters, now: Moment): Meters {
  return Object.fromEntries([...graph.keys()].map((id) => [id, meters[id] ?? start(graph, id, now)]))
}

/** Counts one step. `sent` has the size of each output that was encoded anyway. */
export function count(meters: Meters, flows: Flows, sent: Map<number, number>): void {
  for (const [id, batch] of flows) {
    const meter = meters[id]
    if (!meter || batch.rows.length === 0) continue
    if (sent.has(id) || meter.segments % SAMPLE_EVERY === 0) {
      meter.sampledRows += batch.rows.length
      meter.sampledBytes += sent.get(id) ?? sizeOf(batch)
    }
    meter.rows += batch.rows.length
    meter.segments++
  }
}

/**
 * Ends each meter's interval and gives the latest rates. An interval goes on while there has been
 * no step in it, or no close of the window before the node: otherwise a long window would look free.
 */
export function read(graph: Graph, meters: Meters, now: Moment): Record<number, Rate> {
  const rates: Record<number, Rate> = {}
  for (const id of graph.keys()) {
    const meter = meters[id]
    const ticks = now.tick - meter.tick
    const closed = closedAt(graph, id, now.progress)
    // A stream's first watermark passes the ends of windows that never had events.
    if (meter.closed === null && meter.rows === 0) meter.closed = closed ?? null
    if (ticks > 0 && now.step > meter.step && (closed === undefined || closed !== meter.closed)) {
      const bytes = meter.rows && (meter.rows * meter.sampledBytes) / meter.sampledRows
      const rate = {
        rows: meter.rows / ticks,
        bytes: (bytes + meter.segments * SEGMENT_OVERHEAD_BYTES) / ticks,
        presence: Math.min(1, meter.segments / ticks),
        tick: now.tick,
      }
      meters[id] = { ...start(graph, id, now), rate }
    }
    const { rate } = meters[id]
    if (rate) rates[id] = rate
  }
  return rates
}

function start(graph: Graph, id: number, { tick, step, progress }: Moment): Meter {
  const closed = closedAt(graph, id, progress) ?? null
  return { tick, step, closed, rows: 0, segments: 0, sampledRows: 0, sampledBytes: 0 }
}

/** The end of the newest closed window before a node: null if none has closed, undefined if it has no window. */
function closedAt(graph: Graph, id: number, progress: Progress): number | null | undefined {
  const node = spine(graph, id).findLast(windowingOf)
  const window = node && windowingOf(node)
  if (!window) return undefined
  const end = newestClosedEnd(window, watermarkOf(progress, drivingStream(graph, node)))
  return end === -Infinity ? null : end
}

function sizeOf({ rows, weights }: Batch): number {
  const sample = { rows: rows.slice(0, SAMPLE_ROWS), weights: weights?.slice(0, SAMPLE_ROWS) }
  const bytes = encodeIfFits(sample, true)
  // What cannot be encoded should look to the planner like all that a step can carry.
  return bytes ? (bytes.length * rows.length) / sample.rows.length : LIMITS.stepBytes
}
