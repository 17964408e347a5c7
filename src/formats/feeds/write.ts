import { Problem } from '../../problem.ts'
import type { Item } from './item.ts'

export const OUTPUT_FORMATS = ['rss', 'atom', 'jsonfeed'] as const
export type OutputFormat = (typeof OUTPUT_FORMATS)[number]

export function writeFeed(
  format: OutputFormat,
  _feed: { title: string; url: string },
  _items: Item[],
): { body: string; contentType: string } {
  throw new Problem('internal', `There is no writer for ${format}.`)
}
