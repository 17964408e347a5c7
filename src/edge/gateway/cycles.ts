import { headerLength, readCycleHeader, segmentId, segmentLength } from '../../broadcast/decode.ts'
import { encodeSelection } from '../../broadcast/encode.ts'
import { SEGMENT_KINDS } from '../../broadcast/format.ts'
import { Reader } from '../../broadcast/reader.ts'
import { LIMITS } from '../../limits.ts'
import { Problem } from '../../problem.ts'
import type { CycleRead } from '../disseminator/disseminator.ts'
import type { ChannelKey, Peers } from '../peers.ts'
import type { Clock } from '../platform.ts'

const CACHE_BYTES = 16_000_000
/** What an entry is charged besides its bytes, so that tiny cycles cannot pile up without bound. */
const ENTRY_BYTES = 500
const SELECTION_CYCLES = 100
const SELECTION_BYTES = 4_000_000
/** How long the Disseminator's word on its newest cycle is taken to hold, when a selection has reached that. */
const NEWS_MS = 250
/** A shared read that has not answered this long after its wait is taken for lost. */
const GRACE_MS = 5000
/** A wait shorter than this may end before the Disseminator has answered at all, so it proves nothing. */
const SHORT_WAIT_MS = 1000
const NEWS_CHANNELS = 1000

export interface Cycle {
  bytes: Uint8Array
  time: number
  /** Where each id's segments are, worked out when first asked for. */
  segments?: Map<number, Uint8Array[]>
}

export interface Selecting {
  ids: number[]
  from: number
  /** With it, the selection is of exactly the cycles up to here, or as many as one answer holds. */
  through?: number
  waitMs: number
}

/** Keeps a request's work going after its caller has gone, since other requests may be waiting on it. */
export type KeepAlive = (work: Promise<unknown>) => void

/** One isolate's view of the broadcast. However many ask for a cycle, the Disseminator is read once. */
export class Cycles {
  readonly #peers: Pick<Peers, 'disseminator'>
  readonly #clock: Clock
  /** Least recently used first. */
  readonly #cache = new Map<string, Cycle>()
  readonly #reading = new Map<string, { answer: Promise<CycleRead>; lostAt: number }>()
  readonly #news = new Map<ChannelKey, { next: number; at: number }>()
  #cachedBytes = 0

  constructor(peers: Pick<Peers, 'disseminator'>, clock: Clock) {
    this.#peers = peers
    this.#clock = clock
  }

  /** The cycle, or nothing if it is not out within `waitMs`. */
  async get(
    channel: ChannelKey,
    number: number,
    waitMs: number,
    keepAlive: KeepAlive,
  ): Promise<Cycle | undefined> {
    const deadline = this.#clock.now() + waitMs
    for (;;) {
      const cached = this.#cached(`${channel}/${number}`)
      if (cached) return cached
      const left = deadline - this.#clock.now()
      let read: CycleRead | undefined
      const answer = this.#read(channel, number, waitMs > 0, keepAlive).then((value) => {
        read = value
      })
      await this.#clock.within(waitMs > 0 ? left : GRACE_MS, answer)
      if (read?.bytes) return this.#cached(`${channel}/${number}`) ?? cycleOf(read.bytes)
      if (!read && waitMs === 0) throw new Problem('unavailable', 'The broadcast did not answer in time.')
      if (!read && waitMs < SHORT_WAIT_MS) return this.get(channel, number, 0, keepAlive)
      if (!read || waitMs === 0 || number > read.next || this.#clock.now() >= deadline) return undefined
    }
  }

  /**
   * Cuts the named segments out of a run of cycles. It waits for a cycle that has one of them, and ends
   * after a cycle that moves or ends a query, since the phone may then want other segments.
   */
  async select(
    channel: ChannelKey,
    { ids, from, through, waitMs }: Selecting,
    keepAlive: KeepAlive,
  ): Promise<{ bytes: Uint8Array; immutable: boolean }> {
    const deadline = this.#clock.now() + waitMs
    const last = Math.min(through ?? Infinity, from + SELECTION_CYCLES - 1)
    const segments: Uint8Array[] = []
    let [next, time, bytes, marked, atEnd] = [from, 0, 0, false, false]
    while (next <= last && bytes < SELECTION_BYTES && !marked && !atEnd) {
      const waits = through !== undefined || segments.length === 0
      const wait = waits ? Math.max(0, deadline - this.#clock.now()) : 0
      const knownAbsent = through === undefined && next > from && wait === 0 && this.#isNotOut(channel, next)
      const cycle = knownAbsent ? undefined : await this.get(channel, next, wait, keepAlive)
      if (!cycle && through !== undefined) throw notYet(next)
      atEnd = !cycle
      if (!cycle) continue
      cycle.segments ??= segmentsOf(cycle.bytes)
      for (const segment of ids.flatMap((id) => cycle.segments?.get(id) ?? [])) {
        segments.push(segment)
        bytes += segment.length
        marked ||= SEGMENT_KINDS[segment[0] & 0x0f] !== 'rows'
      }
      time = cycle.time
      next++
    }
    const more = through === undefined ? !atEnd : next <= through
    const header = { first: from, next, time: atEnd ? this.#clock.now() : time, more }
    return { bytes: encodeSelection(header, segments), immutable: through !== undefined }
  }

  /** Drops a deleted channel's cycles. */
  forget(channel: ChannelKey): void {
    for (const [key, cycle] of this.#cache) if (key.startsWith(`${channel}/`)) this.#drop(key, cycle)
  }

  #isNotOut(channel: ChannelKey, number: number): boolean {
    const news = this.#news.get(channel)
    return news !== undefined && number >= news.next && this.#clock.now() - news.at < NEWS_MS
  }

  /** Readers who wait share one read that waits, and the others share one that does not. */
  #read(channel: ChannelKey, number: number, waits: boolean, keepAlive: KeepAlive): Promise<CycleRead> {
    const key = `${channel}/${number}/${waits}`
    const now = this.#clock.now()
    const shared = this.#reading.get(key)
    if (shared && now < shared.lostAt) return shared.answer

    const waitMs = waits ? LIMITS.waitMs : 0
    const answer = this.#peers
      .disseminator(channel)
      .read(number, waitMs)
      .then((read) => {
        if (this.#news.size >= NEWS_CHANNELS) this.#news.clear()
        this.#news.set(channel, { next: read.next, at: this.#clock.now() })
        if (read.bytes) this.#remember(`${channel}/${number}`, read.bytes)
        return read
      })
      .finally(() => {
        if (this.#reading.get(key)?.answer === answer) this.#reading.delete(key)
      })
    this.#reading.set(key, { answer, lostAt: now + waitMs + GRACE_MS })
    keepAlive(answer.catch(() => undefined))
    return answer
  }

  #cached(key: string): Cycle | undefined {
    const cycle = this.#cache.get(key)
    if (cycle && this.#cache.delete(key)) this.#cache.set(key, cycle)
    return cycle
  }

  #remember(key: string, bytes: Uint8Array): void {
    if (this.#cache.has(key)) return
    this.#cachedBytes += bytes.length + ENTRY_BYTES
    for (const [oldest, cycle] of this.#cache) {
      if (this.#cachedBytes <= CACHE_BYTES) break
      this.#drop(oldest, cycle)
    }
    this.#cache.set(key, cycleOf(bytes))
  }

  #drop(key: string, cycle: Cycle): void {
    this.#cache.delete(key)
    this.#cachedBytes -= cycle.bytes.length + ENTRY_BYTES
  }
}

export function notYet(number: number): Problem {
  return new Problem('not-yet', `Cycle ${number} is not out yet.`)
}

function cycleOf(bytes: Uint8Array): Cycle {
  return { bytes, time: readCycleHeader(new Reader(bytes)).time }
}

function segmentsOf(cycle: Uint8Array): Map<number, Uint8Array[]> {
  const segments = new Map<number, Uint8Array[]>()
  for (let at = headerLength(cycle); at < cycle.length; ) {
    const segment = cycle.subarray(at, at + segmentLength(cycle.subarray(at)))
    const id = segmentId(segment)
    segments.set(id, [...(segments.get(id) ?? []), segment])
    at += segment.length
  }
  return segments
}
