import { encodeBatch } from '../../broadcast/encode-batch.ts'
import { sideBySide } from '../../broadcast/side-by-side.ts'
import type { Batch } from '../../operators/operator.ts'
import { Problem } from '../../problem.ts'
import { columnIndex, type Row } from '../../schema.ts'
import type { StreamDefinition } from './definition.ts'
import { orNull } from './event-time.ts'
import type { Entry } from './log.ts'

/** A large batch is stored in entries of at most this size, so that a reader can take it in steps. */
const ENTRY_ROWS = 2000
const ENTRY_BYTES = 1_000_000

type Piece = Pick<Entry, 'data' | 'rows'>

/** Events as the log will hold them, but for which are late. A gateway makes it, so the Stream never sees their rows. */
export interface Encoded {
  count: number
  width: number
  pieces: Piece[]
  /** The time column, and its values. */
  time?: string
  times: Float64Array
}

export function encodeEvents(rows: Row[], { name, schema }: StreamDefinition): Encoded {
  const { time } = schema
  const times = new Float64Array(time === undefined ? 0 : rows.length)
  const column = time === undefined ? -1 : columnIndex(schema, time)
  for (let i = 0; i < times.length; i++) {
    if (rows[i][column] === null)
      throw new Problem('invalid-batch', `A row for "${name}" has no "${time}", which is its time.`)
    times[i] = rows[i][column] as number
  }
  return { count: rows.length, width: rows[0]?.length ?? 0, pieces: piecesOf({ rows }), time, times }
}

function piecesOf({ rows, weights }: Batch): Piece[] {
  const between = (from: number, to: number): Piece[] => {
    const part = { rows: rows.slice(from, to), weights: weights?.slice(from, to) }
    const data = to - from <= ENTRY_ROWS ? encodeBatch(part, false) : undefined
    if (data && (data.length <= ENTRY_BYTES || to - from === 1)) return [{ data, rows: to - from }]
    const middle = (from + to) >>> 1
    return [...between(from, middle), ...between(middle, to)]
  }
  return between(0, rows.length)
}

function untimed(piece: Piece): Entry {
  return { ...piece, minTime: null, maxTime: null, watermark: null, divisible: true }
}

export function untimedEntries({ pieces }: Encoded): Entry[] {
  return pieces.map(untimed)
}

export function tableEntries(change: Batch): Entry[] {
  const pieces = change.rows.length > 0 ? piecesOf(change) : []
  return pieces.map((piece, i) => ({ ...untimed(piece), divisible: i === pieces.length - 1 }))
}

export function watermarkEntry(watermark: number): Entry {
  return { ...untimed(piecesOf({ rows: [] })[0]), watermark: orNull(watermark) }
}

/**
 * Adds a column that says which events were behind the watermark `before` the batch. An inner entry
 * gets the highest watermark that no later row of the batch is behind.
 */
export function timedEntries(
  { pieces, times }: Encoded,
  before: number,
  after: number,
): { entries: Entry[]; late: number } {
  const [onTime, behind] = [[false], [true]]
  let [to, watermark, late] = [times.length, after, 0]
  const entries = pieces.toReversed().map(({ data, rows }) => {
    const entry = { rows, watermark: orNull(watermark), divisible: true }
    const flags: Row[] = []
    let [minTime, maxTime] = [Infinity, -Infinity]
    for (let i = to - rows; i < to; i++) {
      minTime = Math.min(minTime, times[i])
      maxTime = Math.max(maxTime, times[i])
      flags.push(times[i] < before ? behind : onTime)
      if (times[i] < before) late++
      else watermark = Math.min(watermark, times[i])
    }
    to -= rows
    const flagged = sideBySide(data, encodeBatch({ rows: flags }, false))
    return { ...entry, data: flagged, minTime: orNull(minTime), maxTime: orNull(maxTime) }
  })
  return { entries: entries.reverse(), late }
}
