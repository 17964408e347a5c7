// The streams and tables that generated queries read, and the values in them.
import type { Schema, Value } from '../../src/schema.ts'
import type { Domain, Type } from './description.ts'
import type { Random } from './random.ts'

/** Something that FROM can name, with what decides where the compiler accepts it. */
export interface Source {
  name: string
  columns: { name: string; type: Type; domain?: Domain }[]
  kind: 'events' | 'table'
  timed: boolean
  /** Whether it is a local table or depends on one. */
  local: boolean
}

export type BaseSource = Source & Pick<Schema, 'time' | 'key'>

const DOMAINS: Record<Domain, Value[]> = { symbol: ['A', 'Ab', 'ab', '😀'], lot: [1, 2, 3] }

// Few values, so that rows tie and repeat. The emoji and the katakana sort differently by UTF-16 unit.
const VALUES: Record<Exclude<Type, 'timestamp'>, Value[]> = {
  number: [0, 1, 2, 3, 7, 10, 100, -1, -4, 0.5, 2.5, -1.5, 0.1, 19.99],
  text: ['', 'a', 'A', 'Ab', 'ab', 'banana', ' a b ', '12', '-0.5', '50%', "it's", '😀', 'ｱ'],
  boolean: [true, true, false],
}

function define(name: string, types: Record<string, Type>, rest: Partial<BaseSource> = {}): BaseSource {
  const columns = Object.entries(types).map(([name, type]) =>
    name in DOMAINS ? { name, type, domain: name as Domain } : { name, type },
  )
  return { name, columns, kind: rest.key ? 'table' : 'events', timed: !!rest.time, local: false, ...rest }
}

const [symbol, lot, id] = ['text', 'number', 'number'] as const

export const BASE_SOURCES = [
  define(
    'trades',
    { traded: 'timestamp', symbol, lot, price: 'number', note: 'text', urgent: 'boolean' },
    { time: 'traded' },
  ),
  define('quotes', { symbol, bid: 'number', quoted: 'timestamp', lot }, { time: 'quoted' }),
  define('clicks', { symbol, lot, page: 'text' }),
  define('stocks', { symbol, lot, sector: 'text', cap: 'number', listed: 'timestamp' }, { key: ['symbol'] }),
  define('tags', { id, symbol, lot, label: 'text', shown: 'boolean' }, { key: ['id'] }),
  define('fees', { symbol, lot, fee: 'number' }, { key: ['symbol', 'lot'] }),
  define('holdings', { symbol, lot, paid: 'number', memo: 'text' }, { key: ['symbol'], local: true }),
  define('alerts', { id, symbol, lot, level: 'number', armed: 'boolean' }, { key: ['id'], local: true }),
]

export function schemaOf({ columns, time, key }: BaseSource): Schema {
  return {
    columns: columns.map(({ name, type }) => ({ name, type })),
    ...(time && { time }),
    ...(key && { key }),
  }
}

/** Never null. Timestamps fall in the minute from `startMs`. */
export function someValue(random: Random, type: Type, domain: Domain | undefined, startMs: number): Value {
  if (type === 'timestamp') return startMs + random.int(0, 120) * 500
  return random.pick(domain ? DOMAINS[domain] : VALUES[type])
}
