import type { ReactNode } from 'react'
import type { Quote } from '../queries.ts'
import { money } from './money.ts'

const LOT = 10

export function Market({
  quotes,
  onBuy,
}: {
  quotes: Quote[]
  onBuy(quote: Quote, shares: number): void
}): ReactNode {
  return (
    <>
      <h2>Market</h2>
      <ul aria-label="Market">
        {quotes.length === 0 && <li className="note">Waiting for the first trades…</li>}
        {quotes.map((quote) => (
          <li key={quote.symbol}>
            <b>{quote.symbol}</b>
            <span className="amount">{money(quote.price)}</span>
            <button type="button" aria-label={`Buy ${LOT} ${quote.symbol}`} onClick={() => onBuy(quote, LOT)}>
              Buy {LOT}
            </button>
          </li>
        ))}
      </ul>
    </>
  )
}
