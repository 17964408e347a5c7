import { isUtf8 } from 'node:buffer'
import { DATE_ORDERS, mayBeCode, parseDate } from '../formats/dates.ts'
import { DECIMAL_MARKS, toPlainNumeral } from '../formats/numbers.ts'
import { show } from '../formats/refusal.ts'
import type { Events, Schema } from '../schema.ts'

const SAMPLE_VALUES = 1000
/** Digits as a spreadsheet may dress them: $5, (5), 5-, 5%. */
const DRESSED_NUMBER = /^[\p{Sc}(+−\s-]*\p{Nd}[\p{Nd}.,．'\s]*[\p{Sc}%)\s-]*$/u
/** Digits that are meant as text: 007, a telephone number, a long id, an IP address. */
const CODE = /^(?:0\d+|\+\d{7,}|\d{16,}|\d+(?:\.\d+){3})$/
const TOTAL = /^(?:(?:grand )?totals?|totaal|totale|sum|summe|gesamt):?$/i

const isNumber = (text: string): boolean =>
  DECIMAL_MARKS.some((mark) => toPlainNumeral(text, mark) !== undefined)
const isDate = (text: string): boolean => DATE_ORDERS.some((order) => parseDate(text, order) !== null)

/** One odd value makes an inferred column text, which then sorts and compares as text with no error to show it. */
export function typeDoubts({ columns }: Schema, { rows }: Events): string[] {
  return columns.flatMap(({ name, type }, i) => {
    if (type !== 'text') return []
    const values = rows.flatMap((row) => (row[i] as string | null) ?? [])
    const sample = values.slice(0, SAMPLE_VALUES)
    const mostly = (test: (text: string) => boolean): boolean =>
      sample.filter(test).length > sample.length / 2
    const numeric = mostly((text) => DRESSED_NUMBER.test(text)) && !sample.some((text) => CODE.test(text))
    const [kind, fits] = mostly(isDate) ? ['date', isDate] : numeric ? ['number', isNumber] : []
    if (!fits) return []
    const odd = values.find((text) => !fits(text))
    const code = kind === 'date' ? values.find(mayBeCode) : undefined
    let cause = `its ${kind}s are quoted or of mixed forms`
    if (odd !== undefined) cause = `${show(odd)} is not a ${kind}`
    else if (code) cause = `${show(code)} may not be a date. If it is, set --date-order to dmy or mdy`
    return [`column ${show(name)} is read as text, and will sort as text, because ${cause}.`]
  })
}

/** Nothing in the bytes tells Windows-1252 from the other Latin code pages. Only UTF-16 has zeros. */
export function encodingDoubts(bytes: Uint8Array, charset?: string): string[] {
  if (charset || isUtf8(bytes) || bytes.includes(0)) return []
  return ['it is not UTF-8, and is read as windows-1252. If its accents come out wrong, set --charset.']
}

/** A spreadsheet's row of totals doubles every sum. */
export function totalDoubts({ rows }: Events): string[] {
  const label = rows.at(-1)?.find((value) => value !== null)
  if (typeof label !== 'string' || !TOTAL.test(label)) return []
  return [`its last row, ${show(label)}, is read like any other. If it sums the rest, remove it.`]
}
