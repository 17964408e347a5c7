import { BOUNDS } from './bounds.ts'
import { digest } from './digest.ts'
import { feedDate } from './feed-date.ts'
import { collapseSpace } from './html.ts'
import type { Document, Item } from './item.ts'
import type { Position } from './position.ts'

export interface Enclosure {
  url?: string
  type?: string
  length?: number
}

/** What any kind of feed says of one item. Links are absolute, and dates as the feed spells them. */
export interface Entry {
  id?: string
  title?: string
  link?: string
  published?: string
  updated?: string
  summary?: string
  content?: string
  author?: string
  categories: (string | undefined)[]
  enclosures: Enclosure[]
  image?: string
  position?: Position
}

export function toDocument(feed: { title?: string; author?: string }, entries: Entry[]): Document {
  const [title, author] = [feed.title, feed.author].map(toLabel)
  const seen = new Set<string>()
  const items = entries
    .map((entry) => toItem({ ...entry, author: entry.author || author }, title))
    .filter((item) => {
      const key = digest(JSON.stringify(item))
      return !seen.has(key) && seen.add(key)
    })
  return title ? { items, title } : { items }
}

function toLabel(text: string | undefined): string | undefined {
  return text && collapseSpace(text).slice(0, BOUNDS.labelLength).toWellFormed()
}

function toItem(entry: Entry, source: string | undefined): Item {
  const { link, summary, content, author, image } = entry
  const title = entry.title && collapseSpace(entry.title)
  const updated = feedDate(entry.updated)
  const enclosures = entry.enclosures
    .filter(({ url }) => url)
    .map(({ url, type, length }) => present({ url, type, length: length && length > 0 ? length : undefined }))
  return present({
    id: entry.id || link || digest(JSON.stringify([title, summary, content])),
    title,
    link,
    published: feedDate(entry.published) ?? updated,
    updated,
    summary,
    content,
    author,
    categories: [...new Set(entry.categories.filter(Boolean))],
    enclosures,
    image: image ?? entry.enclosures.find(({ type }) => type?.startsWith('image/'))?.url,
    ...entry.position,
    source,
  })
}

/** The fields that hold something. */
export function present(fields: Item): Item {
  const holds = (value: unknown) =>
    Array.isArray(value) ? value.length > 0 : value !== undefined && value !== ''
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => holds(value)))
}
