import { deflateSync } from 'fflate'
import type { Batch } from '../operators/operator.ts'
import { Problem } from '../problem.ts'
import type { Value } from '../schema.ts'
import { BATCH, COLUMN, MAX_BATCH_CELLS, MAX_INFLATED_BYTES, POWERS_OF_TEN } from './format.ts'
import { Writer, zigzag } from './writer.ts'

/** Below this, deflate's own overhead outweighs what it finds. */
const DEFLATE_FROM_BYTES = 96
/** Differences of integers up to this, doubled by zigzag, are still exact. */
const MAX_INTEGER = 2 ** 50

export function encodeBatch(batch: Batch, deflate = true): Uint8Array {
  const writer = new Writer()
  writeBatch(writer, batch, deflate)
  return writer.finish()
}

/** Columns describe themselves, so a batch decodes without a schema. */
export function writeBatch(writer: Writer, { rows, weights, watermark }: Batch, deflate = true): void {
  const width = rows[0]?.length ?? 0
  if (rows.length * (width + 1) > MAX_BATCH_CELLS) {
    throw new Problem(
      'limit-exceeded',
      `${rows.length} rows of ${width} columns are too many for one segment.`,
    )
  }
  const body = new Writer(MAX_INFLATED_BYTES)
  if (weights && rows.length > 0) writeColumn(body, weights)
  for (let c = 0; c < width; c++) {
    writeColumn(
      body,
      rows.map((row) => row[c]),
    )
  }
  const plain = body.finish()
  const packed = deflate && plain.length >= DEFLATE_FROM_BYTES ? deflateSync(plain) : plain
  const deflated = packed.length + 2 < plain.length
  writer.byte((weights && rows.length > 0 ? BATCH.weighted : 0) | (deflated ? BATCH.deflated : 0))
  writer.optionalInt(watermark).uint(rows.length).uint(width).uint(plain.length)
  if (deflated) writer.uint(packed.length).bytes(packed)
  else writer.bytes(plain)
}

function writeColumn(writer: Writer, column: Value[]): void {
  const present = column.includes(null) ? column.filter((value) => value !== null) : column
  if (present.length === 0) {
    writer.byte(COLUMN.null)
    return
  }
  const constant = present.every((value) => value === present[0])
  const values = constant ? present.slice(0, 1) : present
  const [encoding, write] = chooseEncoding(values)
  writer.byte(encoding | (present !== column ? COLUMN.sparse : 0) | (constant ? COLUMN.constant : 0))
  if (present !== column) {
    writeBits(
      writer,
      column.map((value) => value !== null),
    )
  }
  write(writer)
}

type Choice = [encoding: number, write: (writer: Writer) => void]

function chooseEncoding(values: Value[]): Choice {
  if (typeof values[0] === 'boolean')
    return [COLUMN.boolean, (writer) => writeBits(writer, values as boolean[])]
  if (typeof values[0] === 'string') return textEncoding(values as string[])
  return decimalEncoding(values as number[]) ?? floatEncoding(values as number[])
}

function writeBits(writer: Writer, bits: boolean[]): void {
  const bytes = new Uint8Array(Math.ceil(bits.length / 8))
  for (let i = 0; i < bits.length; i++) if (bits[i]) bytes[i >> 3] |= 1 << (i & 7)
  writer.bytes(bytes)
}

function textEncoding(values: string[]): Choice {
  const codes = new Map<string, number>()
  for (const value of values) if (!codes.has(value)) codes.set(value, codes.size)
  if (codes.size > 0.75 * values.length) {
    return [
      COLUMN.text,
      (writer) => {
        for (const value of values) writer.text(value)
      },
    ]
  }
  return [
    COLUMN.dictionary,
    (writer) => {
      writer.list([...codes.keys()], (text) => writer.text(text))
      for (const value of values) writer.uint(codes.get(value) as number)
    },
  ]
}

/** Numbers that are exactly (integer × factor) / 10^places: prices, counts and times, mostly. */
function decimalEncoding(values: number[]): Choice | undefined {
  const places = POWERS_OF_TEN.findIndex((scale) =>
    values.every(
      (value) => Math.abs(value * scale) <= MAX_INTEGER && Math.round(value * scale) / scale === value,
    ),
  )
  if (places < 0) return undefined
  const scaled = values.map((value) => Math.round(value * POWERS_OF_TEN[places]))
  const factor =
    scaled.reduce((divisor, value) => (divisor === 1 ? 1 : gcd(Math.abs(value), divisor)), 0) || 1
  const integers = factor === 1 ? scaled : scaled.map((value) => value / factor)
  const deltas = integers.map((value, i) => (i === 0 ? value : value - integers[i - 1]))
  const useDeltas = varintBytes(deltas) < varintBytes(integers)
  return [
    useDeltas ? COLUMN.deltas : COLUMN.integers,
    (writer) => {
      writer.byte(places).uint(factor)
      for (const value of useDeltas ? deltas : integers) writer.int(value)
    },
  ]
}

/** First bytes of all values, then second bytes and so on, so that deflate finds the shared exponents. */
function floatEncoding(values: number[]): Choice {
  const size = values.every((value) => Math.fround(value) === value) ? 4 : 8
  const view = new DataView(new ArrayBuffer(8))
  const planes = new Uint8Array(values.length * size)
  for (let i = 0; i < values.length; i++) {
    if (size === 4) view.setFloat32(0, values[i])
    else view.setFloat64(0, values[i])
    for (let byte = 0; byte < size; byte++) planes[byte * values.length + i] = view.getUint8(byte)
  }
  return [size === 4 ? COLUMN.float32 : COLUMN.float64, (writer) => writer.bytes(planes)]
}

function gcd(a: number, b: number): number {
  return b === 0 ? a : gcd(b, a % b)
}

function varintBytes(values: number[]): number {
  let bytes = values.length
  for (const value of values) for (let rest = zigzag(value); rest >= 128; rest /= 128) bytes++
  return bytes
}
