import { type Tuning, tuningText } from '../../broadcast/buckets.ts'
import { encodeSelection } from '../../broadcast/encode.ts'
import { keyframeIn, Selector } from '../../broadcast/selector.ts'
import type { Clock } from '../../clock.ts'
import type { ChannelKey, Peers } from '../peers.ts'
import { ByteCache } from './byte-cache.ts'
import { type Cycles, type KeepAlive, notYet } from './cycles.ts'

const CACHE_BYTES = 8_000_000
const SELECTION_CYCLES = 4000
const SELECTION_BYTES = 4_000_000

export interface Selecting extends Tuning {
  from: number
  /** Either makes the answer one that never changes: the last cycle, or the time before which the cycles came out. */
  through?: number
  until?: number
  /** Segments that come to more than this are withheld. */
  mostBytes?: number
  waitMs: number
}

export interface Selected {
  bytes: Uint8Array
  immutable: boolean
}

/** Cuts out of the broadcast what one phone asks for. Phones that ask alike are given the same bytes. */
export class Selections {
  readonly #peers: Pick<Peers, 'prefix'>
  readonly #clock: Clock
  readonly #cycles: Cycles
  readonly #cache = new ByteCache<Selected>(CACHE_BYTES)

  constructor(peers: Pick<Peers, 'prefix'>, clock: Clock, cycles: Cycles) {
    this.#peers = peers
    this.#clock = clock
    this.#cycles = cycles
  }

  /**
   * The named segments of a run of cycles. It waits for a cycle that has one of them, and ends after a
   * cycle that moves or ends a query, since the phone may then want other segments.
   */
  async select(channel: ChannelKey, selecting: Selecting, keepAlive: KeepAlive): Promise<Selected> {
    const { from, through, until, mostBytes = Infinity, waitMs } = selecting
    const key = `${channel}/${from}/${through}/${until}/${mostBytes}/${tuningText(selecting)}`
    const cached = this.#cache.get(key)
    if (cached) return cached

    const deadline = this.#clock.now() + waitMs
    const last = Math.min(through ?? Infinity, from + SELECTION_CYCLES - 1)
    const selector = new Selector(selecting)
    const header = { first: from, next: from, time: 0, more: true, withheld: 0 }
    let immutable = through !== undefined || until !== undefined
    while (header.more && header.next <= last && selector.bytes < SELECTION_BYTES && !selector.isMarked) {
      const { next } = header
      const wait = through !== undefined || !selector.hasNews ? Math.max(0, deadline - this.#clock.now()) : 0
      const isAbsent =
        through === undefined && wait === 0 && this.#cycles.isAbsent(channel, next, until, next > from)
      const cycle = isAbsent ? undefined : await this.#cycles.get(channel, next, wait, keepAlive)
      if (!cycle && through !== undefined) throw notYet(next)
      if (cycle && cycle.time < (until ?? Infinity)) {
        selector.add(cycle)
        Object.assign(header, { next: next + 1, time: cycle.time, more: next !== through })
        continue
      }
      const reached =
        until !== undefined && (cycle !== undefined || this.#cycles.isAbsent(channel, next, until, false))
      Object.assign(header, {
        time: reached ? until : Math.min(this.#clock.now(), (until ?? Infinity) - 1),
        more: false,
      })
      immutable &&= reached
    }

    const segments = selector.finish()
    const withheld = segments.reduce((sum, segment) => sum + segment.length, 0)
    if (withheld > mostBytes) {
      const next = Math.max(header.next, this.#cycles.knownNext(channel))
      return { bytes: encodeSelection({ ...header, next, more: false, withheld }, []), immutable: false }
    }
    const selected = { bytes: encodeSelection(header, segments), immutable }
    return immutable ? this.#cache.add(key, selected) : selected
  }

  /** With `after`, any keyframe that was made from that time on will do, so phones that wake together share one. */
  async keyframe(
    channel: ChannelKey,
    { prefix, query, keys, after }: { prefix: number; query: number; keys: Tuning['keys']; after?: number },
  ): Promise<Uint8Array> {
    const make = (): Promise<Uint8Array> => this.#peers.prefix(channel, prefix).keyframe(query)
    if (after === undefined || after > this.#clock.now()) return keyframeIn(await make(), keys)
    const key = `${channel}/keyframe/${query}/${after}`
    const whole = this.#cache.get(key) ?? this.#cache.add(key, { bytes: await make(), immutable: false })
    return keyframeIn(whole.bytes, keys)
  }

  forget(channel: ChannelKey): void {
    this.#cache.dropAll(`${channel}/`)
    this.#cycles.forget(channel)
  }
}
