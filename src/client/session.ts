import { decodeKeyframe } from '../broadcast/decode.ts'
import type { Segment } from '../broadcast/format.ts'
import { PLAN_FORMAT } from '../graph/plan.ts'
import type { QueryRequest, Subscription } from '../graph/subscription.ts'
import { LIMITS } from '../limits.ts'
import type { Listening } from '../placement/profiles.ts'
import { Problem } from '../problem.ts'
import type { Query } from './query.ts'
import { Replica, segmentIds } from './replica.ts'

const MAX_BACKOFF_MS = 30_000
/** The pause after an answer that brought nothing and did not wait, so that a faulty edge causes no spin. */
const IDLE_PAUSE_MS = 1000

export type Air = NonNullable<Subscription['air']>

export interface Listen {
  type: 'listen'
  queries: Query[]
  incarnation: string
  listening: Listening
  from: number
  ids: number[]
  waitMs: number
  at: number
}

/** The one thing that the session wants done next. */
export type Action =
  | { type: 'subscribe'; query: Query; request: QueryRequest }
  | { type: 'keyframe'; query: Query; air: Air }
  | { type: 'lease'; ids: number[] }
  | Listen
  | { type: 'sleep'; until: number }

/** What the cycles from `from` up to `next` hold for this phone. */
export interface Delivery {
  segments: Segment[]
  next: number
  /** The edge's time up to which that is complete, where the edge said. */
  time?: number
  /** Whether to ask again at once. */
  more: boolean
}

/**
 * The protocol as a state machine: no I/O, clock or randomness of its own. A driver asks for the
 * `next` action, performs it, and reports how it went. One action is under way at a time.
 */
export class Session {
  readonly replica = new Replica()
  queries: Query[] = []
  /** Restored from a saved state, and not watched again yet. They keep their lease and do not listen. */
  dormant: Query[] = []
  /** The ids that the edge is known to hold in this phone's lease, and when to renew it. */
  leased: number[] = []
  renewAt = Infinity
  /** When it last caught up with the broadcast, and how soon it may ask again however fresh a query is to be. */
  #caughtUpAt: number | undefined
  #listenRetryAt = 0
  #leaseRetryAt = 0
  #listenFailures = 0
  #leaseFailures = 0
  readonly #random: () => number

  constructor(random: () => number) {
    this.#random = random
  }

  add(query: Query): void {
    this.queries.push(query)
    this.#caughtUpAt = undefined
    this.#listenRetryAt = 0
  }

  remove(query: Query): void {
    this.queries = this.queries.filter((each) => each !== query)
    query.setStatus('closed')
  }

  next(now: number): Action {
    const starting = this.queries.filter(({ need }) => need === 'subscription' || need === 'keyframe')
    const query = starting.find(({ retryAt }) => retryAt <= now)
    const air = query?.subscription?.air
    if (query?.need === 'keyframe' && air) return { type: 'keyframe', query, air }
    if (query) return { type: 'subscribe', query, request: this.#withTables(query.request) }

    const ids = this.#wantedIds()
    const changed = ids.join() !== this.leased.join()
    const leaseAt = Math.max(changed ? now : ids.length > 0 ? this.renewAt : Infinity, this.#leaseRetryAt)
    if (leaseAt <= now) return { type: 'lease', ids }

    const choresAt = Math.min(leaseAt, ...starting.map(({ retryAt }) => retryAt))
    const queries = this.#listeners()
    if (queries.length === 0) return { type: 'sleep', until: choresAt }
    const freshMs = Math.min(...queries.map((each) => each.freshMs))
    const staleAt = this.#caughtUpAt === undefined ? 0 : this.#caughtUpAt + freshMs
    const listenAt = Math.max(staleAt, this.#listenRetryAt)
    if (now < listenAt) return { type: 'sleep', until: Math.min(choresAt, listenAt) }
    const { incarnation, listening } = airOf(queries[0])
    const waits = freshMs === 0 && queries.every(({ status }) => status === 'live')
    return {
      type: 'listen',
      queries,
      incarnation,
      listening,
      from: Math.min(...queries.map(({ place }) => place.cycle)),
      ids: ascending(queries.flatMap(segmentIds)),
      waitMs: waits ? Math.ceil(Math.min(LIMITS.waitMs, choresAt - now)) : 0,
      at: now,
    }
  }

  subscribed(query: Query, subscription: Subscription, now: number): void {
    const { plan, air } = subscription
    if (air) {
      for (const other of [...this.queries, ...this.dormant]) {
        const incarnation = other.subscription?.air?.incarnation ?? air.incarnation
        if (other !== query && other.need !== 'nothing' && incarnation !== air.incarnation) {
          other.lose('The channel was deleted and made anew.')
        }
      }
      this.leased = ascending([...this.leased, air.query])
      this.renewAt = now + air.leaseMs / 2
    }
    if (query.need !== 'subscription') return
    if (plan.format !== PLAN_FORMAT) {
      query.setStatus(
        'error',
        new Problem('invalid-request', `This SDK cannot run plans of format ${plan.format}.`),
      )
      return
    }
    query.subscription = subscription
    query.need = 'keyframe'
    if (!air) this.replica.open(query, { time: now, flows: new Map() }, 0)
  }

  keyframed(query: Query, { payload, step }: Segment): void {
    if (query.need !== 'keyframe') return
    this.replica.open(query, decodeKeyframe(payload), step)
    query.failures = 0
  }

  renewed(ids: number[], leaseMs: number, now: number): void {
    this.leased = ids
    this.renewAt = now + leaseMs / 2
    this.#leaseFailures = 0
  }

  heard(listen: Listen, { segments, next, time, more }: Delivery, now: number): void {
    const running = (): Query[] => listen.queries.filter(({ need }) => need === 'cycles')
    this.replica.receive(running(), segments)
    for (const query of running()) {
      const { place } = query
      if (next >= place.cycle) place.time = Math.max(place.time, time ?? 0)
      place.cycle = Math.max(place.cycle, next)
      if (!more) query.setStatus('live')
    }
    this.#listenFailures = 0
    const idled = next <= listen.from && (more || now - listen.at < listen.waitMs / 2)
    this.#caughtUpAt = more ? undefined : now
    this.#listenRetryAt = idled ? now + IDLE_PAUSE_MS : 0
  }

  failed(action: Action, problem: Problem, now: number): void {
    const { code, status, message } = problem
    const passing = status >= 500 || status === 429
    if (action.type === 'lease') {
      // A refusal will not change. Listening finds out what it means for the queries.
      // And a lease that cannot be given up ends by itself.
      const matters = action.ids.length > 0 || now < this.renewAt
      if (passing && matters) this.#leaseRetryAt = now + this.#backoff(this.#leaseFailures++)
      else this.renewed(action.ids, 2 * MAX_BACKOFF_MS, now)
    } else if (action.type === 'listen') {
      for (const query of action.queries.filter(({ need }) => need === 'cycles')) {
        if (code === 'cycle-expired') {
          if (query.place.cycle === action.from) query.lose('It was away for longer than cycles are kept.')
        } else if (code === 'unknown-channel') query.lose('The channel was deleted.')
        else query.setStatus(passing ? 'offline' : 'error', problem)
      }
      this.#listenRetryAt = now + this.#backoff(this.#listenFailures++)
    } else if (action.type !== 'sleep' && action.query.need !== 'nothing') {
      const { query } = action
      // A Prefix reads all its streams for any keyframe, so a deleted one may be another query's.
      const outdated = code === 'unknown-query' || code === 'unknown-stream'
      if (action.type === 'keyframe' && outdated) query.lose(message)
      else query.setStatus(passing ? 'offline' : 'error', problem)
      query.retryAt = now + this.#backoff(query.failures++)
    }
  }

  #listeners(): Query[] {
    return this.queries.filter(({ need, subscription }) => need === 'cycles' && subscription?.air)
  }

  #wantedIds(): number[] {
    const holding = [...this.queries, ...this.dormant].filter(
      ({ need }) => need === 'keyframe' || need === 'cycles',
    )
    return ascending(holding.flatMap(({ subscription }) => subscription?.air?.query ?? []))
  }

  /** The edge needs the shape of a local table to plan with it, and learns only of those that the text names. */
  #withTables(request: QueryRequest): QueryRequest {
    const words = request.sql?.toLowerCase().split(/[^\w-]+/) ?? []
    const named = this.replica.tables.filter(({ name }) => words.includes(name.toLowerCase()))
    if (named.length === 0) return request
    return {
      ...request,
      tables: Object.fromEntries(named.map(({ name, declaration }) => [name, declaration])),
    }
  }

  /** Doubling, with jitter, so that phones cut off together do not come back together. */
  #backoff(failures: number): number {
    return Math.min(MAX_BACKOFF_MS, 100 * 2 ** failures) * (0.5 + this.#random() / 2)
  }
}

function airOf(query: Query): Air {
  return query.subscription?.air as Air
}

function ascending(ids: number[]): number[] {
  return [...new Set(ids)].sort((a, b) => a - b)
}
