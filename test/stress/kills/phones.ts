import { onTestFinished } from 'vitest'
import { connect } from '../../../src/client/index.ts'
import { HELD, HOLDINGS, LOCAL_QUERIES, QUERIES } from './model.ts'

const PHONES = [
  { listening: 'selected', queries: QUERIES },
  { listening: 'pushed', queries: QUERIES },
  { listening: 'whole', queries: QUERIES },
  { listening: 'selected', freshMs: 500, queries: LOCAL_QUERIES },
]

/** Real SDK clients, each with its watches, once all have their opening results. */
export function openPhones(url, options) {
  return Promise.all(
    PHONES.map(async ({ listening, freshMs, queries }) => {
      const client = connect(url, { ...options, listening })
      onTestFinished(() => client.close({ keepLease: true }))
      client.table('holdings', HOLDINGS).upsert(HELD)
      const watches = queries.map((query) => new Watch(client, query, listening, freshMs))
      await Promise.all(watches.map(({ live }) => live.ready()))
      return { client, listening, watches }
    }),
  )
}

/** Adds up every change that a query is told of, so a row that comes twice counts twice. */
class Watch {
  changes = 0
  gaps = []
  moves = 0
  #counts = new Map()
  #answer

  constructor(client, { sql, of }, listening, freshMs) {
    this.name = `${listening}: ${sql}`
    this.#answer = of
    this.live = client.watch(sql, { freshMs, maxRows: 1 })
    let onPhone = null
    this.live.subscribe(({ changes, gap, plan }) => {
      for (const { op, row } of changes) count(this.#counts, row, op === 'insert' ? 1 : -1)
      this.changes += changes.length
      if (gap) this.gaps.push(gap)
      if (!plan) return
      if (onPhone !== null && plan.phone !== onPhone) this.moves++
      onPhone = plan.phone
    })
  }

  /** A few of the rows that it has too often or too seldom for this log. */
  faults(log) {
    const surplus = new Map(this.#counts)
    for (const row of this.#answer(log)) count(surplus, row, -1)
    return [...surplus].slice(0, 3).map(([row, n]) => `${this.name} is off by ${n} of ${row}`)
  }
}

function count(counts, row, weight) {
  const key = JSON.stringify(row, Object.keys(row).sort())
  const total = (counts.get(key) ?? 0) + weight
  if (total === 0) counts.delete(key)
  else counts.set(key, total)
}
