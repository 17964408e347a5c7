import { TextTable } from '../src/cli/table.ts'
import type { RowObject } from '../src/values.ts'

/** Prints its tables, and gives its headline figures by name. A quick run takes under two minutes. */
export type Benchmark = (options: { quick: boolean }) => Promise<Record<string, number>>

export function printTable(title: string, rows: RowObject[]): void {
  const table = new TextTable(Object.keys(rows[0]))
  // A first pass makes each column as wide as it will need to be.
  table.lines(rows)
  console.log(['', title, '', ...table.header(), ...table.lines(rows)].join('\n'))
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length
}

export function rounded(value: number, digits = 1): number {
  return Number(value.toFixed(digits))
}
