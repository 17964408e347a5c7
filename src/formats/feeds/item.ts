/** What flows through a pipe: a feed's item, or any other JSON object. */
export type Item = Record<string, unknown>

export const DOCUMENT_FORMATS = ['feed', 'json', 'csv', 'xml', 'page', 'links'] as const

/** How to turn a fetched document into items. */
export interface Reading {
  /**
   * Worked out from the document when absent. `feed` is RSS, Atom, JSON Feed or OPML; `json` takes in
   * GeoJSON; `page` gives a web page's text as `content`; `links` gives the feeds that a page links to.
   */
  format?: (typeof DOCUMENT_FORMATS)[number]
  /** For `json` and `xml`: the dotted path to the items. */
  path?: string
  /** For `csv`: the separator, how many leading rows to skip, and names to use in place of a header. */
  delimiter?: string
  skip?: number
  columns?: string[]
  /** For `page`: only what lies between these two texts, and an item for each part between `separator`s. */
  from?: string
  to?: string
  separator?: string
}

export interface Document {
  items: Item[]
  title?: string
  /** For OPML: the feeds that it lists. */
  feeds?: string[]
}
