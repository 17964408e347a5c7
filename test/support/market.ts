export const T0 = Date.parse('2024-03-01T10:00:00Z')
export const at = (seconds) => new Date(T0 + seconds * 1000).toISOString()

const NEVER_IDLE = Number.MAX_SAFE_INTEGER

export const TRADES = {
  columns: { time: 'timestamp', symbol: 'text', exchange: 'text', price: 'number' },
  time: 'time',
  idleMs: NEVER_IDLE,
}

export const PORTFOLIO = { columns: { symbol: 'text', paid: 'number', shares: 'number' }, key: ['symbol'] }

export const TRADER = `
  SELECT t.symbol, window_end, avg((t.price - p.paid) * p.shares) AS profit
  FROM trades t JOIN portfolio p ON p.symbol = t.symbol
  WHERE t.exchange = 'NASDAQ'
  GROUP BY t.symbol, hop(interval '30 seconds', interval '5 minutes')`

export const trade = (seconds, symbol, price, exchange = 'NASDAQ') => ({
  time: at(seconds),
  symbol,
  exchange,
  price,
})

/** A trade every two seconds from `from` up to `to`. */
export function tradesBetween(from, to) {
  return Array.from({ length: (to - from) / 2 }, (_, i) => {
    const n = from / 2 + i
    return trade(
      2 * n,
      ['AAA', 'BBB', 'CCC'][n % 3],
      100 + ((n * 37) % 23) / 4,
      n % 7 === 0 ? 'NYSE' : 'NASDAQ',
    )
  })
}

/** The trader query's rows for the window that ends at `end` seconds, worked out the plain way. */
export function profitsAt(end, trades, holdings) {
  return holdings.flatMap(({ symbol, paid, shares }) => {
    const inside = trades.filter(
      (t) => t.symbol === symbol && t.exchange === 'NASDAQ' && t.time >= at(end - 300) && t.time < at(end),
    )
    const total = inside.reduce((sum, t) => sum + (t.price - paid) * shares, 0)
    return inside.length > 0 ? [{ symbol, window_end: at(end), profit: total / inside.length }] : []
  })
}
