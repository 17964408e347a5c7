import { LIMITS } from '../../limits.ts'
import { Problem } from '../../problem.ts'
import type { Store } from '../store.ts'

/** The holder of every request that has no token. */
const ANONYMOUS = 'anonymous'

/** How many running queries a token may have started. The admin secret has no such bound. */
export interface Allowance {
  holder: string
  queries: number
}

/**
 * Refuses a new query that a token has no room for. A query counts against whoever started it for as
 * long as it runs, so neither more phones nor other client ids change the count, and joining is free.
 */
export function checkAllowance(store: Store, { holder, queries }: Allowance): void {
  const sql = 'SELECT count(*) AS started, count(keep_until) AS idle FROM queries WHERE starter = ?'
  const [{ started, idle }] = store.exec<{ started: number; idle: number }>(sql, holder)
  if (started >= queries) {
    const who = holder === ANONYMOUS ? 'Listeners without a token may together' : 'One token may'
    const kept =
      idle > 0 ? ` Of those, ${idle} have no listener, and keep their running state for a day.` : ''
    throw new Problem(
      'limit-exceeded',
      `${who} keep at most ${queries} different queries running, by the channel's queriesPerToken.${kept}`,
    )
  }
  const [{ n }] = store.exec<{ n: number }>('SELECT count(*) AS n FROM queries WHERE starter IS NOT NULL')
  if (n >= LIMITS.channelTokenQueries) {
    throw new Problem(
      'limit-exceeded',
      `A channel's tokens may together keep at most ${LIMITS.channelTokenQueries} different queries running.`,
    )
  }
}
