import { proxyDurable } from 'itty-durable'
import { type Answer, unwrapped } from '../src/edge/answer.ts'
import type { Peers } from '../src/edge/peers.ts'
import type { Network } from '../src/mashup/download.ts'
import { Problem } from '../src/problem.ts'
import type { Remote } from '../src/remote.ts'
import { callElements } from './elements.ts'

const ATTEMPTS = 3
const BACKOFF_MS = 50

export interface Env {
  EBBCAST_ADMIN_TOKEN?: string
  /** Which private addresses feeds and webhooks may have. */
  EBBCAST_ALLOW_PRIVATE?: string
  /** Set by the dev server alone, whose callers connect to workerd itself. */
  EBBCAST_DISCARD_UNREAD?: boolean
  DIRECTORY: DurableObjectNamespace
  SETTINGS: DurableObjectNamespace
  CATALOG: DurableObjectNamespace
  STREAM: DurableObjectNamespace
  PREFIX: DurableObjectNamespace
  DISSEMINATOR: DurableObjectNamespace
  RELAY: DurableObjectNamespace
  SCHEDULER: DurableObjectNamespace
  MASHUP: DurableObjectNamespace
  FEED: DurableObjectNamespace
  COURIER: DurableObjectNamespace
}

export function peersOf(env: Env): Peers {
  return {
    directory: () => remote(native(env.DIRECTORY, 'directory')),
    settings: (channel) =>
      remote(async (method, args) =>
        unwrapped(await proxyDurable(env.SETTINGS).get(channel, { parse: true }).call(method, args)),
      ),
    catalog: (channel) => remote(native(env.CATALOG, channel)),
    stream: (channel, id) => remote(native(env.STREAM, `${channel}/${id}`)),
    prefix: (channel, id) => remote(native(env.PREFIX, `${channel}/${id}`)),
    disseminator: (channel) => remote(native(env.DISSEMINATOR, channel)),
    relay: (channel, id) => remote(native(env.RELAY, `${channel}/${id}`)),
    scheduler: (channel) => remote(native(env.SCHEDULER, channel)),
    mashup: (channel, id) => remote(native(env.MASHUP, `${channel}/${id}`)),
    feed: (channel, host) => remote(native(env.FEED, `${channel}/${host}`)),
    courier: (id) => remote(native(env.COURIER, id)),
    elements: (service) =>
      remote(async (method, args) => unwrapped(await callElements(env, service, method, args))),
  }
}

export function networkOf(env: Env): Network {
  return { fetch: (url, init) => fetch(url, init), allowed: env.EBBCAST_ALLOW_PRIVATE ?? '' }
}

type Call = (method: string, args: unknown[]) => Promise<unknown>

/** A stub is made for each call: one that has failed stays broken, and none may outlive its request. */
function native(namespace: DurableObjectNamespace, name: string): Call {
  return async (method, args) => {
    const stub = namespace.getByName(name) as unknown as {
      call(method: string, args: unknown[]): Promise<Answer>
    }
    return unwrapped(await stub.call(method, args))
  }
}

function remote<T>(call: Call): Remote<T> {
  const get =
    (_: object, method: string) =>
    (...args: unknown[]) =>
      withRetries(call, method, args)
  return new Proxy({}, { get }) as Remote<T>
}

async function withRetries(call: Call, method: string, args: unknown[]): Promise<unknown> {
  // Every call may be repeated, except an append with no Idempotency-Key, which may have gone through.
  const attempts = method === 'append' && args[1] === undefined ? 1 : ATTEMPTS
  for (let attempt = 1; ; attempt++) {
    try {
      return await call(method, args)
    } catch (error) {
      const { overloaded, retryable } = error as { overloaded?: boolean; retryable?: boolean }
      if (overloaded)
        throw new Problem('overloaded', 'The channel is getting more requests than it can take.')
      if (!retryable) throw error
      if (attempt >= attempts)
        throw new Problem('unavailable', 'A part of the channel is restarting. Try again.')
      await scheduler.wait(BACKOFF_MS * attempt * (1 + Math.random()))
    }
  }
}
