import { binaryKind, decodeLeniently, decodeText } from '../text.ts'
import { badFeed } from './bounds.ts'

const HEAD_BYTES = 4096
const HTTP_CHARSET = /;\s*charset\s*=\s*["']?([\w.:-]+)/i
const XML_DECLARATION = /^\s*<\?xml[^>]*?\sencoding\s*=\s*["']([\w.:-]+)/i
const META_TAG = /<meta\s[^<>]*?charset\s*=\s*["']?([\w.:-]+)/i

export function decodeDocument(bytes: Uint8Array, contentType = '', charset?: string): string {
  const kind = binaryKind(bytes)
  if (kind) throw badFeed(`is ${kind}.`)
  if (charset) return decodeText(bytes, { charset })
  const head = String.fromCharCode(...bytes.subarray(0, HEAD_BYTES))
  // In a feed or in JSON, a meta tag belongs to some item's content.
  const isPage = /^\s*</.test(head) && !/<(?:rss|feed|rdf:RDF)[\s>]/.test(head)
  const claims = [
    HTTP_CHARSET.exec(contentType),
    XML_DECLARATION.exec(head),
    isPage ? META_TAG.exec(head) : null,
  ]
  return decodeLeniently(
    bytes,
    claims.flatMap((match) => (match ? [match[1]] : [])),
  )
}

/** A table's cells are data, so one whose encoding is a poor guess is refused, where a feed would be shown. */
export function checkEncoding(bytes: Uint8Array, contentType = '', charset?: string): void {
  const claim = charset ?? HTTP_CHARSET.exec(contentType)?.[1]
  if (!claim || /^utf-?8$/i.test(claim)) decodeText(bytes, {})
}
