import type { CutAt } from '../../graph/cuts.ts'
import type { Listener, Subscription } from '../../graph/subscription.ts'
import { Problem } from '../../problem.ts'
import { didYouMean } from '../../suggest.ts'
import type { Catalog, Terms } from '../catalog/catalog.ts'
import type { Peers } from '../peers.ts'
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
  readonly #channels: Channels

  constructor(peers: Peers, channels: Channels) {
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
      const { listening, leaseMs } = terms
      return {
        plan,
        air: { query: air.query, prefix: air.prefix.id, incarnation, cycle, listening, leaseMs },
      }
    })
  }

  /** Makes `queries` the phone's whole lease, and gives those that are still on the air. */
  renew(
    channel: string,
    queries: number[],
    subscriber: Subscriber,
  ): Promise<{ queries: number[]; leaseMs: number }> {
    return this.#channels.using(channel, async ({ key, settings }) => {
      const renewed = await this.#peers.catalog(key).renew(queries, termsOf(subscriber, settings))
      if (renewed.changed) await this.#peers.disseminator(key).wake(renewed.version)
      return { queries: renewed.queries, leaseMs: settings.leaseMs }
    })
  }
}

function termsOf({ client, namedOnly, profile, listening }: Subscriber, settings: ChannelSettings): Terms {
  const known = [...profilesOf(settings).keys()]
  if (!known.includes(profile)) {
    const detail = `There is no profile "${profile}". The channel has ${known.join(', ')}.${didYouMean(profile, known)}`
    throw new Problem('invalid-request', detail)
  }
  const usual = settings.organization === 'indexed' ? 'selected' : 'whole'
  return { client, namedOnly, profile, listening: listening ?? usual, leaseMs: settings.leaseMs }
}
