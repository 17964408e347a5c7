import type { Events, Schema } from '../schema.ts'
import { type RowObject, toRowObject } from '../values.ts'
import { readCsv } from './csv.ts'
import { sniffFormat } from './format.ts'
import { arrange, fieldNames, type Source } from './grid.ts'
import { type Hints, inferSchema, spellOutText } from './infer.ts'
import { columnNames, DELETED, nameFinder } from './names.ts'
import type { ReadOptions } from './options.ts'
import { plainRows } from './plain.ts'
import { readRecords } from './records.ts'
import { refusal } from './refusal.ts'
import { typeRows } from './rows.ts'
import { decodeText } from './text.ts'

export { formatOf } from './format.ts'
export type { Format, ReadOptions } from './options.ts'

/** Reads a file or a request body as rows of `schema`. One bad value refuses it all. */
export function readEvents(bytes: Uint8Array, schema: Schema, options: ReadOptions = {}): Events {
  const names = schema.columns.map(({ name }) => name)
  const source = readSource(bytes, names, options)
  const rows = 'records' in source && plainRows(source.records, schema)
  return rows ? { rows, deleted: [] } : typeRows(arrange(source, names, options), schema, options)
}

/** Reads input that has no schema yet. The column that `hints.time` names is read as timestamps. */
export function inferEvents(
  bytes: Uint8Array,
  hints: Hints,
  options: ReadOptions = {},
): { schema: Schema; events: Events } {
  const source = readSource(bytes, [], options)
  const fields = fieldNames(source)
  const names = 'header' in source ? columnNames(fields) : fields
  if (names.length === 0) throw refusal('The input has no columns to infer a schema from.')
  const grid = arrange(source, names, options)
  const schema = inferSchema(grid, names, hints, options)
  spellOutText(grid, schema)
  return { schema, events: typeRows(grid, schema, options) }
}

/** Objects whose JSON `readEvents` reads back to the same events. */
export function toRecords(schema: Schema, events: Events): RowObject[] {
  const records = events.rows.map((row) => toRowObject(schema.columns, row))
  for (const index of events.deleted) records[index][DELETED] = true
  return records
}

function readSource(bytes: Uint8Array, expected: string[], options: ReadOptions): Source {
  const text = decodeText(bytes, options)
  if (!/\S/.test(text)) throw refusal('The input is empty.')
  const format = options.format ?? sniffFormat(text)
  if (format === 'csv') return readCsv(text, expected, options)
  return readRecords(text, format, nameFinder(expected)('features') < 0, options.maxRows)
}
