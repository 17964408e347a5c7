import { useClient, useLiveQuery } from 'ebbcast/react'
import { type ReactNode, useState } from 'react'
import type { Position, Quote } from '../queries.ts'
import { Market } from './market.tsx'
import { gain, money } from './money.ts'

const FRESHNESS = { Live: 0, 'Every 30 s': 30_000, 'Every 5 min': 300_000 }

const trend = (profit: number | null): string => (!profit ? '' : profit > 0 ? 'up' : 'down')

export function Portfolio(): ReactNode {
  const holdings = useClient().table('holdings')
  const [freshMs, setFreshMs] = useState(0)
  const { rows: positions, status, error } = useLiveQuery<Position>('positions', { freshMs })
  const { rows: quotes } = useLiveQuery<Quote>('quotes', { freshMs })
  const total = (column: 'worth' | 'profit'): number =>
    positions.reduce((sum, row) => sum + (row[column] ?? 0), 0)

  /** More of a symbol is held at the mean price paid. */
  function buy({ symbol, price }: Quote, shares: number): void {
    const held = positions.find((each) => each.symbol === symbol) ?? { shares: 0, paid: 0 }
    const all = held.shares + shares
    holdings.upsert({ symbol, shares: all, paid: (held.shares * held.paid + shares * price) / all })
  }

  return (
    <main>
      <header>
        <h1>Portfolio</h1>
        <span role="status" className={status}>
          {status}
        </span>
        <select
          aria-label="Updates"
          value={freshMs}
          onChange={(event) => setFreshMs(Number(event.target.value))}
        >
          {Object.entries(FRESHNESS).map(([label, ms]) => (
            <option key={ms} value={ms}>
              {label}
            </option>
          ))}
        </select>
      </header>
      {error && <p role="alert">{error.message}</p>}
      <section className="total" aria-label="Total">
        <strong>{money(total('worth'))}</strong>
        <span className={trend(total('profit'))}>{gain(total('profit'))}</span>
      </section>

      <h2>Holdings</h2>
      <ul aria-label="Holdings">
        {positions.length === 0 && <li className="note">Nothing yet. Buy something below.</li>}
        {positions.map(({ symbol, shares, paid, worth, profit }) => (
          <li key={symbol}>
            <span>
              <b>{symbol}</b>
              <small>
                {shares} at {money(paid)}
              </small>
            </span>
            <span className="amount">
              {money(worth)}
              <small className={trend(profit)}>{gain(profit)}</small>
            </span>
            <button type="button" aria-label={`Sell ${symbol}`} onClick={() => holdings.delete({ symbol })}>
              Sell
            </button>
          </li>
        ))}
      </ul>

      <Market quotes={quotes} onBuy={buy} />
      <p className="note">
        The market is made up. Your holdings are kept in this browser, and are never sent anywhere.
      </p>
    </main>
  )
}
