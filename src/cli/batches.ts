import { LIMITS } from '../limits.ts'
import type { RowObject } from '../values.ts'

export interface JsonBatch {
  json: string
  rows: number
}

/** As few JSON arrays as the server's limits allow: within one batch no event is late for being out of order. */
export function* batchesOf(records: RowObject[], columns: number): Generator<JsonBatch> {
  const maxRows = Math.min(LIMITS.batchRows, Math.floor(LIMITS.batchCells / columns))
  let items: string[] = []
  let bytes = '['.length
  for (const record of records) {
    const item = JSON.stringify(record)
    const size = Buffer.byteLength(item) + ','.length
    if (items.length === maxRows || bytes + size > LIMITS.bodyBytes) {
      yield { json: `[${items}]`, rows: items.length }
      items = []
      bytes = '['.length
    }
    items.push(item)
    bytes += size
  }
  if (items.length > 0) yield { json: `[${items}]`, rows: items.length }
}
