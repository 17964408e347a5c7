import type { CutAt } from '../../graph/cuts.ts'
import type { Grant, Listener, Subscription } from '../../graph/subscription.ts'
import { LIMITS } from '../../limits.ts'
import { Problem } from '../../problem.ts'
import { didYouMean } from '../../suggest.ts'
import type { Catalog, Terms } from '../catalog/catalog.ts'
import type { Peers } from '../peers.ts'
import type { Clock } from '../platform.ts'
import { type ChannelSettings, profilesOf } from '../settings.ts'
import type { Channels } from './channels.ts'

export type Subscriber = Listener & { client: string; namedOnly: boolean }

/** Where a query is cut before it has been measured. */
export function firstCut({ placement }: ChannelSettings): CutAt {
  return placement === 'client-ops' ? 'earliest' : 'latest'
}

/** A phone's dealings with a channel, apart from reading cycles. */
export class Subscriptions {
  readonly #peers: Peers
  readonly #clock: Clock
  readonly #channels: Channels

  constructor(peers: Peers, clock: Clock, channels: Channels) {
    this.#clock = clock
    this.#peers = peers
    this.#channels = channels
  }

  /** When this answers, the query is running and its keyframe can be fetched. */
  subscribe(
    channel: string,
    request: Parameters<Catalog['subscribe']>[0],
    subscriber: Subscriber,
  ): Promise<Subscription> {
    if (subscriber.namedOnly && request.name === undefined) {
      throw new Problem(
        'forbidden',
        'SQL of your own needs a token with the query scope. Watch a named query instead.',
      )
    }
    return this.#channels.using(channel, async ({ key, incarnation, settings }) => {
      const terms = termsOf(subscriber, settings)
      const { plan, air } = await this.#peers.catalog(key).subscribe(request, terms, firstCut(settings))
      if (!air) return { plan }
      const cycle = await this.#peers.disseminator(key).admit(air.version, air.prefix)
      const place = { query: air.query, prefix: air.prefix.id, incarnation, cycle }
      return { plan, air: { ...place, ...this.#grant(terms, settings) } }
    })
  }

  /** Makes `queries` the phone's whole lease, and gives those that are still on the air. */
  renew(channel: string, queries: number[], subscriber: Subscriber): Promise<Grant & { queries: number[] }> {
    return this.#channels.using(channel, async ({ key, settings }) => {
      const terms = termsOf(subscriber, settings)
      const renewed = await this.#peers.catalog(key).renew(queries, terms)
      if (renewed.changed) await this.#peers.disseminator(key).wake(renewed.version)
      return { queries: renewed.queries, ...this.#grant(terms, settings) }
    })
  }

  #grant({ listening, leaseMs, profile }: Terms, settings: ChannelSettings): Grant {
    return {
      listening: listening === 'whole' ? listening : 'selected',
      leaseMs,
      profile: profilesOf(settings).get(profile) as Grant['profile'],
      now: this.#clock.now(),
    }
  }
}

function termsOf(
  { client, namedOnly, profile, listening, freshMs = 0 }: Subscriber,
  settings: ChannelSettings,
): Terms {
  const known = [...profilesOf(settings).keys()]
  if (!known.includes(profile)) {
    const detail = `There is no profile "${profile}". The channel has ${known.join(', ')}.${didYouMean(profile, known)}`
    throw new Problem('invalid-request', detail)
  }
  // A whole cycle takes a request of its own, which suits only a phone that waits for each.
  const usual = settings.organization === 'indexed' || freshMs > 0 ? 'selected' : 'whole'
  return {
    client,
    namedOnly,
    profile,
    listening: listening ?? usual,
    // One digit is near enough for the planner, and keeps cohorts few.
    freshMs: Number(freshMs.toPrecision(1)),
    // Renewals ride on a phone's wakes, so a lease must outlast a few of those.
    leaseMs: Math.max(settings.leaseMs, 3 * Math.min(freshMs, LIMITS.freshMs)),
  }
}
