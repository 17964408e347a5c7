// The queries that phones watch, each with its answer worked out plainly from the acknowledged events.
import { defineElement } from '../../src/elements/define.ts'
import { TRADES } from '../support/market.ts'

export const SYMBOLS = ['A', 'B', 'C', 'D', 'E']
/** In a column of the private stream that no query gives, and in one of the local table. */
export const [HIDDEN, LOCAL] = ['only-the-edge-knows', 'only-the-phone-knows']

export const STREAMS = {
  trades: { ...TRADES, latenessMs: 0 },
  quotes: { columns: { symbol: 'text', price: 'number' }, key: ['symbol'] },
  orders: { columns: { symbol: 'text', price: 'number', note: 'text' }, private: true },
  news: { columns: { id: 'text', title: 'text' } },
}

export const HOLDINGS = { columns: { symbol: 'text', paid: 'number', note: 'text' }, key: ['symbol'] }
export const HELD = ['A', 'C', 'D'].map((symbol, paid) => ({ symbol, paid, note: LOCAL }))

/** Its state shows in its output, so an event that is lost, doubled or out of order shifts all after it. */
export const numbering = defineElement({
  name: 'numbering',
  inputs: { trades: { columns: { price: 'number' } } },
  outputs: { numbered: { columns: { n: 'number', price: 'number' } } },
  init: () => ({ n: 0 }),
  process: ({ event }, { state, emit }) => emit('numbered', { n: ++state.n, price: event.price }),
})

/** Two jobs made by this share the element. */
export const jobInto = (prefix) => ({
  nodes: {
    number: { element: 'numbering', inputs: { trades: { streams: ['trades'] } } },
    copy: { sql: 'SELECT * FROM each', inputs: { each: { from: 'number' } }, output: `${prefix}_numbered` },
    tally: {
      sql: 'SELECT count(*) AS n, sum(price) AS total FROM each',
      inputs: { each: { from: 'number' } },
      key: [],
      output: `${prefix}_tally`,
    },
  },
})

export const VOLUME = 'SELECT symbol, sum(price) AS total FROM orders WHERE price > 2 GROUP BY symbol'

export const EVENS = 'SELECT symbol, price FROM orders WHERE price % 2 = 0'

const sum = (rows) => rows.reduce((total, { price }) => total + price, 0)
const bySymbol = (rows) => [...Map.groupBy(rows, ({ symbol }) => symbol)]

const joined = (rows) =>
  rows.flatMap((row) =>
    HELD.filter(({ symbol }) => symbol === row.symbol).map((held) => ({ ...row, ...held })),
  )

function latest({ quotes }) {
  const table = new Map(quotes.map((row) => [row.symbol, row]))
  return [...table.values()].filter(({ _deleted }) => !_deleted)
}

function windows(all, rows, slideMs, sizeMs, summary) {
  const timeOf = ({ time }) => Date.parse(time)
  const found = []
  const first = (Math.floor(timeOf(all[0]) / slideMs) + 1) * slideMs
  for (let end = first; end <= timeOf(all.at(-1)); end += slideMs) {
    const within = rows.filter((row) => timeOf(row) >= end - sizeMs && timeOf(row) < end)
    for (const [symbol, group] of bySymbol(within).sort(([a], [b]) => a.localeCompare(b)))
      found.push({ symbol, window_end: new Date(end).toISOString(), value: summary(group) })
  }
  return found
}

export const QUERIES = [
  {
    kind: 'events',
    sql: 'SELECT price, symbol FROM trades WHERE price > 2',
    of: ({ trades }) =>
      trades.filter(({ price }) => price > 2).map(({ price, symbol }) => ({ price, symbol })),
  },
  {
    kind: 'events',
    sql: 'SELECT price - paid AS gain, note FROM trades JOIN holdings USING (symbol) WHERE price > 2',
    of: ({ trades }) =>
      joined(trades.filter(({ price }) => price > 2)).map(({ price, paid, note }) => ({
        gain: price - paid,
        note,
      })),
  },
  {
    kind: 'events',
    sql: `SELECT symbol, window_end, sum(price) AS value FROM trades
      GROUP BY symbol, tumble(interval '10 seconds')`,
    of: ({ trades }) => windows(trades, trades, 10_000, 10_000, sum),
  },
  {
    kind: 'events',
    sql: `SELECT symbol, window_end, max(price - paid) AS value FROM trades JOIN holdings USING (symbol)
      GROUP BY symbol, hop(interval '10 seconds', interval '30 seconds')`,
    of: ({ trades }) =>
      windows(trades, joined(trades), 10_000, 30_000, (rows) => rows.at(-1).price - rows[0].paid),
  },
  {
    kind: 'events',
    sql: 'SELECT n, price FROM main_numbered',
    of: ({ trades }) => trades.map(({ price }, i) => ({ n: i + 1, price })),
  },
  {
    kind: 'events',
    sql: 'SELECT price FROM evens',
    of: ({ orders }) => orders.filter(({ price }) => price % 2 === 0).map(({ price }) => ({ price })),
  },
  { kind: 'events', sql: 'SELECT title FROM news', of: ({ news }) => news.map((title) => ({ title })) },
  {
    kind: 'table',
    sql: 'SELECT n, total FROM main_tally',
    of: ({ trades }) => [{ n: trades.length, total: sum(trades) }],
  },
  {
    kind: 'table',
    sql: 'SELECT symbol, count(*) AS n FROM trades GROUP BY symbol',
    of: ({ trades }) => bySymbol(trades).map(([symbol, rows]) => ({ symbol, n: rows.length })),
  },
  {
    kind: 'table',
    sql: 'SELECT symbol, price FROM quotes WHERE price > 2 ORDER BY price DESC LIMIT 3',
    of: (log) =>
      latest(log)
        .filter(({ price }) => price > 2)
        .sort((a, b) => b.price - a.price)
        .slice(0, 3)
        .map(({ symbol, price }) => ({ symbol, price })),
  },
  {
    kind: 'table',
    sql: 'SELECT symbol, price - paid AS gain FROM quotes JOIN holdings USING (symbol)',
    of: (log) => joined(latest(log)).map(({ symbol, price, paid }) => ({ symbol, gain: price - paid })),
  },
  {
    kind: 'table',
    sql: 'SELECT symbol, total FROM volume WHERE total > 0',
    of: ({ orders }) =>
      bySymbol(orders.filter(({ price }) => price > 2)).map(([symbol, rows]) => ({
        symbol,
        total: sum(rows),
      })),
  },
]
