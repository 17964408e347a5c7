import { binaryKind, decodeLeniently } from '../text.ts'
import { badFeed } from './bounds.ts'

const HEAD_BYTES = 4096
const HTTP_CHARSET = /;\s*charset\s*=\s*["']?([\w.:-]+)/i
const XML_DECLARATION = /^\s*<\?xml[^>]*?\sencoding\s*=\s*["']([\w.:-]+)/i
const META_TAG = /<meta\s[^<>]*?charset\s*=\s*["']?([\w.:-]+)/i

export function decodeDocument(bytes: Uint8Array, contentType = ''): string {
  const kind = binaryKind(bytes)
  if (kind) throw badFeed(`is ${kind}.`)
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
