import type { Context } from 'hono'
import { type Env, peersOf } from '../durable-objects/peers.ts'
import { clock } from '../src/edge/clock.ts'
import { createGateway, type Gateway } from '../src/edge/gateway/gateway.ts'
import type { Grant } from './access.ts'

export interface AppEnv {
  Bindings: Env
  Variables: { grant: Grant }
}

export type AppContext = Context<AppEnv>

let gateway: Gateway | undefined

/** One for the isolate, so that its requests share what it caches. */
export function gatewayOf(env: Env): Gateway {
  gateway ??= createGateway(peersOf(env), clock)
  return gateway
}

export function channelOf(c: AppContext): string {
  return c.req.param('channel') as string
}
