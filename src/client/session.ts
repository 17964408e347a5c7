import { tuningText } from '../broadcast/buckets.ts'
import { decodeKeyframe } from '../broadcast/decode.ts'
import type { Segment } from '../broadcast/format.ts'
import { PLAN_FORMAT } from '../graph/plan.ts'
import type { Grant, Listener, Subscription } from '../graph/subscription.ts'
import { PHONE_LIMITS } from '../phone-limits.ts'
import { REQUEST_BYTES } from '../placement/costs.ts'
import { BUILT_IN_PROFILES, type Listening, type Profile } from '../placement/profiles.ts'
import { KEEP_ALIVE_MS } from '../placement/radio.ts'
import { Problem } from '../problem.ts'
import type { Action, Air, Delivery, Listen, TakeKeyframe } from './actions.ts'
import { BackOff } from './back-off.ts'
import { ascending, fitting, keysOf, tuningOf } from './keys.ts'
import { Lease } from './lease.ts'
import { Line } from './line.ts'
import { Pace } from './pace.ts'
import type { Query } from './query.ts'
import { Replica } from './replica.ts'

const MAX_BACKOFF_MS = 30_000
/** The pause after an answer that brought nothing and did not wait, so that a faulty edge causes no spin. */
const IDLE_PAUSE_MS = 1000
/** For this long after any traffic the radio is up anyway, so chores cost no wake. */
const AWAKE_MS = 2000
/** A phone that takes keyframes asks for cycles this often, to learn whether they are still larger. */
const PROBE_MS = 600_000

export interface Preferences {
  profile: string
  listening?: Listening
  canPush?: boolean
  keepAliveMs?: number
}

/**
 * The protocol as a state machine: no I/O, clock or randomness of its own. A driver asks for the
 * `next` action, performs it, and reports how it went. One action is under way at a time, and a
 * socket's frames may come between or during them.
 */
export class Session {
  readonly replica = new Replica()
  readonly lease = new Lease()
  readonly line = new Line()
  readonly preferences: Preferences
  queries: Query[] = []
  /** Not watched now. They do not listen, and keep their lease only if `isHeld`. */
  dormant: Query[] = []
  isHeld = true
  isPaused = false
  /** Called once every query has caught up, or with the first failure. Until then it works even if paused. */
  onSynced: ((problem?: Problem) => void) | undefined
  /** What the edge says that its profile is. */
  profile: Profile
  readonly #random: () => number
  readonly #pace: Pace
  readonly #retry = new BackOff()
  #grant: Grant | undefined
  #activeAt = -Infinity
  #listenedAt = -Infinity
  /** Up to when the keyframes that it is taking in place of cycles will make it complete. */
  #refreshing: number | undefined

  constructor(random: () => number, preferences: Preferences = { profile: 'lte' }) {
    this.#random = random
    this.#pace = new Pace(random())
    this.preferences = preferences
    this.profile = preferences.profile === 'wifi' ? BUILT_IN_PROFILES.wifi : BUILT_IN_PROFILES.lte
  }

  add(query: Query): void {
    this.queries.push(query)
    this.hurry()
  }

  /** Has it catch up at once, whatever it was waiting for. */
  hurry(): void {
    this.#pace.caughtUp = undefined
    for (const { retry } of [{ retry: this.#retry }, this.lease, ...this.queries]) retry.at = 0
  }

  setPaused(isPaused: boolean): void {
    this.isPaused = isPaused
    for (const query of this.queries) {
      if (query.need !== 'nothing' && (query.subscription?.air || !query.subscription))
        query.setStatus(isPaused ? 'paused' : 'connecting')
    }
    this.line.retry.at = 0
    this.hurry()
  }

  next(now: number): Action {
    const { line, lease } = this
    if (this.isPaused && !this.onSynced)
      return line.path ? this.#hangUp(now) : { type: 'sleep', until: Infinity }
    const queries = this.#listeners()
    const listener = this.#listener(now)
    const path = listener.listening === 'pushed' ? this.#pathFor(queries) : undefined
    if (line.path && line.isOverdue(now)) {
      this.dropped(now)
      return { type: 'hang-up' }
    }
    if (line.path && line.path !== path) return this.#hangUp(now)

    const starting = this.queries.filter(
      ({ need, isStale }) => need === 'subscription' || need === 'keyframe' || isStale,
    )
    const query = starting.find(({ retry }) => retry.at <= now)
    if (query?.need === 'subscription')
      return { type: 'subscribe', query, request: this.replica.withTables(query.request), listener }
    if (query) return this.#keyframeFor(query, now)

    const freshMs = this.#freshMs()
    const waits = freshMs === 0 && !path && !this.onSynced
    const isAwake = waits || queries.length === 0 || now - this.#activeAt < AWAKE_MS
    const ids = this.#wantedIds()
    const leaseAt = lease.dueAt(ids, listener, isAwake)
    if (leaseAt <= now) return { type: 'lease', ids, listener }

    const from = Math.min(...queries.map(({ place }) => place.cycle))
    const isBehind = this.#pace.caughtUp === undefined || from < line.needs
    if (this.onSynced && starting.length === 0 && (!isBehind || queries.length === 0)) {
      this.#synced()
      return this.next(now)
    }
    const choresAt = Math.min(
      leaseAt,
      line.path ? line.dueAt(this.#keepAliveMs) : Infinity,
      ...starting.map(({ retry }) => retry.at),
    )
    if (path && !line.path && !isBehind && (isAwake || freshMs === 0)) {
      line.dial(path, now)
      return { type: 'dial', path }
    }
    if (starting.length === 0) this.#refreshing = undefined
    const dueAt = isBehind ? 0 : line.path ? Infinity : this.#pace.dueAt(freshMs)
    const listenAt = queries.length > 0 ? Math.max(dueAt, this.#retry.at) : Infinity
    if (listenAt <= now) return this.#listen(queries, from, waits ? choresAt - now : 0, now)
    if (line.path && line.dueAt(this.#keepAliveMs) <= now) {
      line.ping(now)
      return { type: 'ping' }
    }
    return { type: 'sleep', until: Math.min(choresAt, listenAt) }
  }

  subscribed(
    { query, listener }: Action & { type: 'subscribe' },
    subscription: Subscription,
    now: number,
  ): void {
    const { plan, air } = subscription
    if (air) {
      for (const other of [...this.queries, ...this.dormant]) {
        const incarnation = other.subscription?.air?.incarnation ?? air.incarnation
        if (other !== query && other.need !== 'nothing' && incarnation !== air.incarnation)
          other.lose('The channel was deleted and made anew.')
      }
      this.renewed({ ids: ascending([...this.lease.ids, air.query]), listener }, air, now)
    }
    if (query.need !== 'subscription') return
    if (plan.format !== PLAN_FORMAT) {
      query.setStatus(
        'error',
        new Problem('outdated-client', `This SDK cannot run plans of format ${plan.format}.`),
      )
      return
    }
    query.subscription = subscription
    query.need = 'keyframe'
    if (!air)
      this.replica.open(query, {
        keyframe: { time: now, flows: new Map() },
        step: 0,
        previous: 0,
        buckets: [],
        cycle: 0,
      })
  }

  keyframed(
    { query, buckets, cycle }: TakeKeyframe,
    { payload, step, previous }: Segment,
    now: number,
  ): void {
    this.#activeAt = now
    const opening = { keyframe: decodeKeyframe(payload), step, previous, buckets, cycle }
    query.keyframeBytes = payload.length
    if (query.need === 'keyframe') this.replica.open(query, opening)
    else if (query.need === 'cycles') this.replica.renew(query, opening)
    query.retry.reset()
    if (this.#refreshing === undefined) this.#pace.caughtUp = undefined
    else if (!this.#listeners().some(({ isStale }) => isStale)) this.#refreshing = undefined
  }

  renewed({ ids, listener }: { ids: number[]; listener: Listener }, grant: Grant, now: number): void {
    this.lease.granted(ids, listener, grant.leaseMs, now)
    const { offset } = this.#pace
    // Less than this is the answer's own delay.
    if (Math.abs(grant.now - now - offset) > 500) this.#pace.offset = grant.now - now
    this.#grant = grant
    this.#activeAt = now
    this.profile = grant.profile
  }

  heard(listen: Listen, delivery: Delivery, now: number): void {
    const { next, time, more, withheld } = delivery
    const pace = this.#pace
    this.#retry.reset()
    this.#listenedAt = now
    // An answer that stops short of `until` comes from a clock that has yet to get there.
    if (!more && !withheld && time !== undefined && time < (listen.until ?? -Infinity))
      pace.offset = time - now
    const upTo = Math.min(listen.until ?? Infinity, now + pace.offset)
    if (withheld) {
      pace.count(withheld, true, now)
      for (const query of listen.queries) query.skipTo = next
      this.#refresh(listen.queries, upTo)
      return
    }
    this.#apply(listen.queries, delivery, now)
    const isWhole = this.#listeners().every(
      (query) => listen.queries.includes(query) && query.place.cycle >= next,
    )
    pace.caughtUp = more || !isWhole ? undefined : upTo
    const wanted = more || next < this.line.needs || now - listen.at < listen.waitMs / 2
    if (next <= listen.from && wanted) this.#retry.at = now + IDLE_PAUSE_MS
    this.#drain(now)
  }

  pushed(frame: Delivery, now: number): void {
    if (!this.line.path) return
    this.#activeAt = now
    this.line.receive(frame, now)
    this.#drain(now)
  }

  /** The socket is gone. Polling takes over from where its frames had come to, so nothing is missed. */
  dropped(now: number): void {
    if (!this.line.path) return
    this.line.fail(now, this.#random())
    this.#pace.caughtUp = undefined
  }

  failed(action: Action, problem: Problem, now: number): void {
    const { code, status, message, members } = problem
    const passing = status >= 500 || status === 429
    const backOff = ({ retry }: { retry: BackOff }): void =>
      retry.fail(
        now,
        this.#random(),
        Math.max(MAX_BACKOFF_MS, Math.min(this.#freshMs(), PHONE_LIMITS.freshMs)),
        Number(members.retryAfter ?? 0) * 1000,
      )
    if (action.type === 'lease') {
      // A lease that cannot be given up ends by itself, and listening finds out what a refusal means.
      if (passing && (action.ids.length > 0 || !this.lease.isEnding(now))) backOff(this.lease)
      else
        this.lease.granted(
          action.ids,
          action.listener,
          2 * Math.max(MAX_BACKOFF_MS, this.#grant?.leaseMs ?? 0),
          now,
        )
      if (!passing) this.#pace.caughtUp = undefined
    } else if (action.type === 'listen') {
      for (const query of action.queries.filter(({ need }) => need === 'cycles')) {
        if (code === 'cycle-expired') {
          if (query.place.cycle === action.from) query.lose('It was away for longer than cycles are kept.')
        } else if (code === 'unknown-channel') query.lose('The channel was deleted.')
        else query.setStatus(passing ? 'offline' : 'error', problem)
      }
      this.#pace.caughtUp = undefined
      backOff({ retry: this.#retry })
    } else if ('query' in action && action.query.need !== 'nothing') {
      const { query } = action
      // A Prefix reads all its streams for any keyframe, so a deleted one may be another query's.
      const outdated = code === 'unknown-query' || code === 'unknown-stream'
      if (action.type === 'keyframe' && outdated) query.lose(message)
      else query.setStatus(passing ? 'offline' : 'error', problem)
      backOff(query)
      if (this.#refreshing !== undefined) this.#pace.caughtUp = this.#refreshing = undefined
    } else this.dropped(now)
    if (passing && this.onSynced) this.#synced(problem)
  }

  get #keepAliveMs(): number {
    return this.preferences.keepAliveMs ?? KEEP_ALIVE_MS
  }

  #listeners(): Query[] {
    return this.queries.filter(({ need, subscription }) => need === 'cycles' && subscription?.air)
  }

  /** A query that has failed, or needs nothing from the edge, sets no pace. */
  #freshMs(): number {
    const paced = this.queries.filter(
      ({ need, subscription }) => need !== 'nothing' && (!subscription || subscription.air),
    )
    return Math.min(...paced.map(({ freshMs }) => freshMs))
  }

  #wantedIds(): number[] {
    const holding = [...this.queries, ...(this.isHeld ? this.dormant : [])].filter(
      ({ need }) => need === 'keyframe' || need === 'cycles',
    )
    return ascending(holding.flatMap(({ subscription }) => subscription?.air?.query ?? []))
  }

  /** How it means to listen, which the planner goes by. */
  #listener(now: number): Listener {
    const { profile, listening, canPush } = this.preferences
    const freshMs = Math.floor(Math.min(this.#freshMs(), PHONE_LIMITS.freshMs))
    const pushes =
      canPush &&
      !this.isPaused &&
      now >= this.line.retry.at &&
      (listening
        ? listening === 'pushed'
        : this.#pace.prefersPush(this.profile, freshMs, this.#keepAliveMs, this.#keyframeBytes(), now))
    return {
      profile,
      freshMs,
      listening: pushes ? 'pushed' : listening === 'pushed' ? 'selected' : listening,
    }
  }

  /** Nothing while a query is between two keyframes, since only HTTP can stop at a step. */
  #pathFor(queries: Query[]): string | undefined {
    if (queries.length === 0 || queries.some(({ isStale, renewal }) => isStale || renewal)) return undefined
    const freshMs = Math.floor(Math.min(this.#freshMs(), PHONE_LIMITS.freshMs))
    return `/push/${airOf(queries[0]).incarnation}?${tuningText(tuningOf(queries))}&fresh=${freshMs}`
  }

  #hangUp(now: number): Action {
    this.line.hangUp()
    this.#activeAt = now
    this.#pace.caughtUp = undefined
    return { type: 'hang-up' }
  }

  /** What it takes to get every query's keyframe in place of one request for cycles. Only a table can do with that. */
  #keyframeBytes(): number {
    const queries = this.#listeners()
    if (queries.length === 0 || !queries.every(({ isTable }) => isTable)) return Infinity
    return queries.reduce((sum, { keyframeBytes }) => sum + keyframeBytes + REQUEST_BYTES, -REQUEST_BYTES)
  }

  #listen(queries: Query[], from: number, mostWaitMs: number, now: number): Action {
    const pace = this.#pace
    const freshMs = this.#freshMs()
    const until = this.line.path ? undefined : pace.until(freshMs, now)
    const tuning = tuningOf(queries)
    const way = this.preferences.listening ?? (freshMs === 0 && !this.line.path && this.#grant?.listening)
    const whole = way === 'whole' && Object.keys(tuning.keys).length === 0
    const keyframeBytes = whole ? Infinity : this.#keyframeBytes()
    if (until && pace.bytesPerMs * freshMs > keyframeBytes && now - this.#listenedAt < PROBE_MS) {
      this.#refresh(queries, until)
      return this.#keyframeFor(queries[0], now)
    }
    const isLive = queries.every(({ status }) => status === 'live')
    const waitMs = isLive ? Math.max(0, Math.ceil(Math.min(PHONE_LIMITS.waitMs, mostWaitMs))) : 0
    // Rounded up, so that phones with the same queries still ask alike.
    const most = 2 ** Math.ceil(Math.log2(keyframeBytes + 2 * REQUEST_BYTES))
    const mostBytes = waitMs === 0 && most < Infinity ? most : undefined
    const { incarnation } = airOf(queries[0])
    return { type: 'listen', queries, incarnation, whole, from, ...tuning, waitMs, until, mostBytes, at: now }
  }

  #keyframeFor(query: Query, now: number): Action {
    const buckets = this.replica.bucketsOf(query)
    const { plan } = query.subscription as Subscription
    if (!buckets) return this.next(now)
    const air = airOf(query)
    const cycle = query.need === 'keyframe' ? air.cycle : Math.max(query.skipTo, query.place.cycle)
    // Only a keyframe from after the phone learnt of its cycle will do.
    const after =
      query.isStale && (this.#refreshing ?? 0) - this.#pace.offset > this.#listenedAt + AWAKE_MS
        ? this.#refreshing
        : undefined
    return {
      type: 'keyframe',
      query,
      air,
      cycle,
      buckets,
      keys: fitting(keysOf(plan, query.bucketCount, buckets)),
      after,
    }
  }

  #refresh(queries: Query[], upTo: number): void {
    for (const query of queries) query.isStale = query.need === 'cycles'
    this.#refreshing = upTo
    this.#pace.caughtUp = upTo
  }

  #apply(queries: Query[], { segments, next, time, more }: Delivery, now: number): void {
    this.#activeAt = now
    this.#pace.count(
      segments.reduce((sum, { payload }) => sum + payload.length, 0),
      !more,
      now,
    )
    const running = (): Query[] =>
      queries.filter((query) => query.need === 'cycles' && this.queries.includes(query))
    const renewed = this.replica.receive(running(), segments)
    // One that has gone over to new buckets needs these cycles again.
    for (const query of running().filter((each) => !renewed.includes(each))) {
      const { place } = query
      if (next >= place.cycle) place.time = Math.max(place.time, time ?? 0)
      place.cycle = Math.max(place.cycle, next)
      if (!more) query.setStatus('live')
    }
  }

  /** Applies the frames that wait, unless the queries now want other segments than the socket was opened for. */
  #drain(now: number): void {
    for (
      let queries = this.#listeners();
      this.line.path && this.line.path === this.#pathFor(queries);
      queries = this.#listeners()
    ) {
      const frame = this.line.take(Math.min(...queries.map(({ place }) => place.cycle)))
      if (!frame) return
      this.#apply(queries, frame, now)
    }
  }

  #synced(problem?: Problem): void {
    const { onSynced } = this
    this.onSynced = undefined
    if (this.isPaused) this.setPaused(true)
    onSynced?.(problem)
  }
}

function airOf(query: Query): Air {
  return query.subscription?.air as Air
}
