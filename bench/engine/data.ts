import type { RowObject } from '../../src/values.ts'
import { readCorpus } from '../corpus.ts'

export interface Source {
  name: string
  columns: Record<string, 'text' | 'number'>
  key?: string[]
  rows: RowObject[]
}

/** Rows as a program would hold them, with times as numbers so that no engine pays for reading dates. */
function source(name: string, file: string, fields: Record<string, string>, key?: string[]): Source {
  const { schema, events } = readCorpus(file)
  const places = Object.values(fields).map((field) =>
    schema.columns.findIndex((column) => column.name === field),
  )
  const names = Object.keys(fields)
  const typeOf = (i: number): 'text' | 'number' =>
    schema.columns[places[i]].type === 'text' ? 'text' : 'number'
  const objects = events.rows.map((row) => Object.fromEntries(names.map((each, i) => [each, row[places[i]]])))
  return {
    name,
    columns: Object.fromEntries(names.map((each, i) => [each, typeOf(i)])),
    key,
    rows: JSON.parse(
      JSON.stringify(objects.filter((row) => key?.every((each) => row[each] !== null) ?? true)),
    ),
  }
}

export function loadSources(): Record<'flights' | 'airports' | 'ticks' | 'listings', Source> {
  const same = (...names: string[]): Record<string, string> =>
    Object.fromEntries(names.map((name) => [name, name]))
  return {
    flights: source(
      'flights',
      'flights/flights-20k.json',
      same('date', 'delay', 'distance', 'origin', 'destination'),
    ),
    airports: source('airports', 'flights/airports.csv', same('iata', 'name', 'city'), ['iata']),
    ticks: source('ticks', 'ticks/nasdaq_trades.csv', {
      time: 'timestamp',
      symbol: 'id',
      ...same('exchange', 'price', 'change'),
    }),
    listings: source(
      'listings',
      'ticks/nasdaq-listed-symbols.csv',
      { symbol: 'Symbol', company: 'Company Name' },
      ['symbol'],
    ),
  }
}
