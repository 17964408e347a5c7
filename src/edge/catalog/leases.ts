import { LIMITS } from '../../limits.ts'
import type { Listening } from '../../placement/profiles.ts'
import { Problem } from '../../problem.ts'
import type { Store } from '../store.ts'
import type { Queries } from './queries.ts'
import { increment } from './tables.ts'

/** One sweep ends at most this many leases. The rest wait for the next. */
const SWEEP_LEASES = 10_000

/** Pairs of a cohort and one of its queries. */
const PLANNED_PAIRS = 50_000

/** What makes phones alike to the planner. */
export interface Audience {
  profile: string
  listening: Listening
  freshMs: number
  queries: number[]
}

export interface Lease extends Audience {
  client: string
  expires: number
}

/** One lease for each phone covers all its queries, and phones that are alike are counted as one cohort. */
export class Leases {
  readonly #store: Store
  readonly #queries: Queries

  constructor(store: Store, queries: Queries) {
    this.#store = store
    this.#queries = queries
  }

  get(client: string): Lease | undefined {
    return this.#where('client = ?', client)[0]
  }

  /** A page of leases, by client id. */
  list(after: string, limit: number): Lease[] {
    return this.#where(`client > ? ORDER BY client LIMIT ${limit}`, after)
  }

  /** Replaces the phone's lease. With no queries, that ends it. */
  put({ client, expires, profile, listening, freshMs, queries }: Lease, now: number): void {
    const wanted = [...new Set(queries)].filter((id) => this.#queries.get(id)).sort((a, b) => a - b)
    if (wanted.length > LIMITS.clientQueries) {
      throw new Problem('limit-exceeded', `One client may watch at most ${LIMITS.clientQueries} queries.`)
    }
    const before = this.get(client)
    this.#count(Number(wanted.length > 0) - Number(before !== undefined))
    const cohort = keyOf({ profile, listening, freshMs, queries: wanted })
    if (wanted.length === 0) this.#store.exec('DELETE FROM leases WHERE client = ?', client)
    else this.#store.exec('INSERT OR REPLACE INTO leases VALUES (?, ?, ?)', client, cohort, expires)
    if (before ? keyOf(before) === cohort : wanted.length === 0) return

    if (wanted.length > 0) {
      this.#store.exec('INSERT INTO cohorts VALUES (?, 1) ON CONFLICT DO UPDATE SET size = size + 1', cohort)
    }
    if (before) {
      this.#store.exec('DELETE FROM cohorts WHERE key = ? AND size = 1', keyOf(before))
      this.#store.exec('UPDATE cohorts SET size = size - 1 WHERE key = ?', keyOf(before))
    }
    const had = before?.queries ?? []
    for (const id of wanted) if (!had.includes(id)) this.#queries.changeListeners(id, 1, now)
    for (const id of had) if (!wanted.includes(id)) this.#queries.changeListeners(id, -1, now)
    increment(this.#store, 'version')
  }

  endExpired(now: number): void {
    for (const lease of this.#where(`expires <= ? LIMIT ${SWEEP_LEASES}`, now))
      this.put({ ...lease, queries: [] }, now)
  }

  /** How many phones listen in each way. */
  audience(): (Pick<Audience, 'listening' | 'freshMs'> & { phones: number })[] {
    return this.#store.exec(`SELECT json_extract(key, '$[1]') AS listening, json_extract(key, '$[3]') AS freshMs,
      sum(size) AS phones FROM cohorts GROUP BY 1, 2`)
  }

  /** As many of the largest cohorts as a planner has memory for. One may still list queries that have been removed. */
  largestCohorts(): (Audience & { size: number })[] {
    const sql = `SELECT key, size FROM (
      SELECT *, sum(json_array_length(key, '$[2]')) OVER (ORDER BY size DESC, key) AS pairs FROM cohorts)
      WHERE pairs <= ? ORDER BY pairs`
    const rows = this.#store.exec<{ key: string; size: number }>(sql, PLANNED_PAIRS)
    return rows.map(({ key, size }) => ({ ...audienceOf(key), size }))
  }

  #count(added: number): void {
    if (added === 0) return
    const leases = increment(this.#store, 'leases', added)
    if (added > 0 && leases > LIMITS.channelLeases) {
      const detail = `A channel may have at most ${LIMITS.channelLeases} leases, one for each phone.`
      throw new Problem('overloaded', detail, { retryAfter: 60 })
    }
  }

  #where(condition: string, value: number | string): Lease[] {
    return this.#store
      .exec<{ client: string; cohort: string; expires: number }>(
        `SELECT * FROM leases WHERE ${condition}`,
        value,
      )
      .map(({ client, cohort, expires }) => ({ client, expires, ...audienceOf(cohort) }))
  }
}

function keyOf({ profile, listening, queries, freshMs }: Audience): string {
  return JSON.stringify([profile, listening, queries, freshMs])
}

function audienceOf(key: string): Audience {
  const [profile, listening, queries, freshMs] = JSON.parse(key) as [string, Listening, number[], number]
  return { profile, listening, freshMs, queries }
}
