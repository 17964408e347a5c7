import { Problem } from '../../problem.ts'
import type { Document, Item, Reading } from './item.ts'

export function readDocument(
  _bytes: Uint8Array,
  _source: { url: string; contentType?: string },
  _reading: Reading = {},
): Document {
  throw new Problem('bad-feed', 'The document is in no known format.')
}

export function identify(items: Item[], _previous: Item[]): Item[] {
  return items
}
