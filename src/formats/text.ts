import { refusal, show } from './refusal.ts'

const BYTE_ORDER_MARKS: [number[], string][] = [
  [[0xef, 0xbb, 0xbf], 'utf-8'],
  [[0xff, 0xfe], 'utf-16le'],
  [[0xfe, 0xff], 'utf-16be'],
]

const SIGNATURES: [number[], string][] = [
  [[0x50, 0x4b, 0x03, 0x04], 'a workbook or a zip archive'],
  [[0xd0, 0xcf, 0x11, 0xe0], 'an Excel workbook'],
  [[0x1f, 0x8b], 'compressed with gzip'],
  [[0x50, 0x41, 0x52, 0x31, 0x15], 'a Parquet file'],
  [[0xff, 0xfe, 0x00, 0x00], 'in UTF-32'],
  [[0x00, 0x00, 0xfe, 0xff], 'in UTF-32'],
]

/**
 * Any bytes decode as Windows-1252, so the result has to look Western. Other scripts come out as runs of
 * accented letters, and damaged UTF-8 as pairs that begin with Ã or â€.
 */
const NOT_WESTERN = /\P{ASCII}{4}|Ã[\u0080-\u00bf]|â€/u

/** A byte-order mark outranks `charset`, as it does in browsers. Without `options` none can be advised. */
export function decodeText(bytes: Uint8Array, options?: { charset?: string }): string {
  const kind = binaryKind(bytes)
  if (kind) throw refusal(`The input is ${kind}. Save it as CSV, JSON or NDJSON in UTF-8.`)

  const known = byPrefix(BYTE_ORDER_MARKS, bytes) ?? options?.charset ?? sniffUtf16(bytes)
  const text = decode(bytes, known ?? 'utf-8') ?? (known ? undefined : decodeWestern(bytes))
  if (text === undefined) {
    const advice = ', or set charset to its encoding, such as windows-1252, windows-1251 or shift_jis'
    throw refusal(`The input is not valid ${known ?? 'UTF-8'}. Save it as UTF-8${options ? advice : ''}.`)
  }
  return text.replace(/^\ufeff+/, '')
}

/**
 * Decodes a stranger's document, which nobody can be asked to save again. `claims` are the charsets that
 * it is said to be in, best first. One that is unknown, or that the bytes disprove, is passed over.
 */
export function decodeLeniently(bytes: Uint8Array, claims: string[]): string {
  const certain = byPrefix(BYTE_ORDER_MARKS, bytes) ?? sniffUtf16(bytes)
  if (certain) return new TextDecoder(certain).decode(bytes).replace(/^\ufeff+/, '')
  const charsets = claims.flatMap(standardName).filter((name) => !name.startsWith('utf-16'))
  for (const charset of [...charsets, 'utf-8']) {
    const text = decode(bytes, charset)
    if (text !== undefined) return text
  }
  const damaged = new TextDecoder(charsets[0] ?? 'utf-8').decode(bytes)
  if (charsets[0] && charsets[0] !== 'utf-8') return damaged
  // Western text next to never forms a UTF-8 sequence by chance, so one that does marks damaged UTF-8.
  return /[^\p{ASCII}\ufffd]/u.test(damaged) ? damaged : new TextDecoder('windows-1252').decode(bytes)
}

/** What the bytes are, in words that follow "is", if they are a known kind of file that is not readable text. */
export function binaryKind(bytes: Uint8Array): string | undefined {
  return byPrefix(SIGNATURES, bytes)
}

function byPrefix(table: [number[], string][], bytes: Uint8Array): string | undefined {
  return table.find(([prefix]) => prefix.every((byte, i) => bytes[i] === byte))?.[1]
}

function standardName(charset: string): string[] {
  try {
    return [new TextDecoder(charset).encoding]
  } catch {
    return []
  }
}

/** Every format begins with ASCII or near it, which UTF-16 pads with a zero on one side. */
function sniffUtf16(bytes: Uint8Array): string | undefined {
  if (bytes[0] && bytes[1] === 0) return 'utf-16le'
  if (bytes[0] === 0 && bytes[1]) return 'utf-16be'
  return undefined
}

function decodeWestern(bytes: Uint8Array): string | undefined {
  const text = decode(bytes, 'windows-1252')
  return text === undefined || NOT_WESTERN.test(text) ? undefined : text
}

function decode(bytes: Uint8Array, charset: string): string | undefined {
  try {
    return new TextDecoder(charset, { fatal: true, ignoreBOM: true }).decode(bytes)
  } catch (error) {
    if (!(error instanceof RangeError)) return undefined
    throw refusal(
      `The charset ${show(charset)} is unknown. Set charset to one such as utf-8 or windows-1252.`,
    )
  }
}

/** One kind of line end, also where edits on two systems have left several. */
export function withUnixLineEnds(text: string): string {
  return text.includes('\r') ? text.replace(/\r\r?\n|\r/g, '\n') : text
}
