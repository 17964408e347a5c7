import { LIMITS } from '../../limits.ts'
import { conventionsOf } from '../conventions.ts'
import { type CsvTable, readCsv } from '../csv.ts'
import { inferSchema } from '../infer.ts'
import { READERS } from '../readers.ts'
import { Unreadable } from '../refusal.ts'
import { withUnixLineEnds } from '../text.ts'
import { badFeed, checkItemCount } from './bounds.ts'
import type { Item, Reading } from './item.ts'

export function readTable(
  text: string,
  { delimiter, skip = 0, columns }: Reading,
  shortRows = true,
): CsvTable {
  const lines = withUnixLineEnds(text)
  let start = 0
  for (let line = 0; line < skip && start < lines.length; line++) {
    start = lines.indexOf('\n', start) + 1 || lines.length
  }
  // Blank lines stand in for the skipped ones, so that a refusal names the right line.
  const rest = lines.slice(0, start).replace(/[^\n]+/g, '') + lines.slice(start)
  const maxRows = LIMITS.runItems
  return readCsv(rest, [], { delimiter, header: columns, shortRows, maxRows })
}

/** Numbers and booleans are typed by column. Dates stay text, and so do numbers that could be read two ways. */
export function csvItems({ header, rows: cells, delimiter }: CsvTable): Item[] {
  checkItemCount(cells.length)
  if (header.length > LIMITS.columns) throw badFeed(`has more than ${LIMITS.columns} columns.`)
  // Every item repeats the names.
  if (
    header.length * cells.length > LIMITS.batchCells ||
    header.join('').length * cells.length > LIMITS.runBytes
  ) {
    throw badFeed('has too many rows for its columns.')
  }
  const names = distinct(header)
  const rows = cells.map((row) => names.map((_, i) => row[i] || null))
  const grid = { rows, marks: new Map(), delimiter }
  const { columns } = inferSchema(grid, names, {}, {})
  const conventions = conventionsOf(grid, columns, {})
  const values = columns.map(({ type }, i) => {
    const texts = rows.map((row) => row[i])
    if (type !== 'number' && type !== 'boolean') return texts
    try {
      return texts.map((text) => (text === null ? null : READERS[type](text, conventions[i])))
    } catch (error) {
      if (error instanceof Unreadable) return texts
      throw error
    }
  })
  return rows.map((_, row) =>
    Object.fromEntries(names.flatMap((name, i) => (name ? [[name, values[i][row]]] : []))),
  )
}

function distinct(header: string[]): string[] {
  return header.map((name, i) => (name && header.indexOf(name) < i ? `${name}_${i + 1}` : name))
}
