import type { TableDeclaration } from 'ebbcast/client'

/** The phone's own table. The edge is told its shape, and never its rows. */
export const HOLDINGS: TableDeclaration = {
  columns: { symbol: 'text', shares: 'number', paid: 'number' },
  key: ['symbol'],
}

/** Named queries, in the order that they are put. A token with the listen scope can watch only such. */
export const QUERIES = {
  quotes: { sql: 'SELECT symbol, last(price, time) AS price FROM trades GROUP BY symbol ORDER BY symbol' },
  positions: {
    sql: `SELECT h.symbol, h.shares, h.paid, q.price, h.shares * q.price AS worth,
        h.shares * (q.price - h.paid) AS profit
      FROM holdings h LEFT JOIN quotes q ON q.symbol = h.symbol
      ORDER BY h.symbol`,
    tables: { holdings: HOLDINGS },
  },
}

export interface Quote {
  symbol: string
  price: number
}

export interface Holding {
  symbol: string
  shares: number
  paid: number
}

/** The last three are null until the symbol has traded. */
export interface Position extends Holding {
  price: number | null
  worth: number | null
  profit: number | null
}
