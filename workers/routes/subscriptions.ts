import { Hono } from 'hono'
import { z } from 'zod'
import type { Lease } from '../../src/edge/catalog/leases.ts'
import { Problem } from '../../src/problem.ts'
import { formatTimestamp } from '../../src/values.ts'
import { type AppContext, type AppEnv, channelOf, gatewayOf } from '../context.ts'
import { needs } from '../guard.ts'
import { jsonBody, pathParts } from '../input.ts'
import { clientId, leaseBody, subscribeBody } from '../schemas.ts'

const PAGE_LEASES = 1000

export const subscriptions = new Hono<AppEnv>()

const clientPath = z.object({ client: clientId })

function namedOnly(c: AppContext): boolean {
  return !c.get('grant').scopes.includes('query')
}

function describe({ expires, ...lease }: Lease): object {
  return { ...lease, expiresAt: formatTimestamp(expires) }
}

subscriptions.post('/subscriptions', needs('listen'), async (c) => {
  const { client, profile, listening, freshMs, ...request } = await jsonBody(c, subscribeBody)
  if (request.sql !== undefined && c.get('grant').anonymous) {
    throw new Problem(
      'unauthorized',
      'SQL of your own needs a token with the query scope, even on a public channel.',
    )
  }
  const subscriber = { client, profile, listening, freshMs, namedOnly: namedOnly(c) }
  return c.json(await gatewayOf(c.env).subscriptions.subscribe(channelOf(c), request, subscriber))
})

subscriptions.put('/subscriptions/:client', needs('listen'), async (c) => {
  const { queries, ...listener } = await jsonBody(c, leaseBody)
  const subscriber = { ...listener, ...pathParts(c, clientPath), namedOnly: namedOnly(c) }
  return c.json(await gatewayOf(c.env).subscriptions.renew(channelOf(c), queries, subscriber))
})

subscriptions.delete('/subscriptions/:client', needs('listen'), async (c) => {
  await gatewayOf(c.env).subscriptions.renew(channelOf(c), [], {
    ...pathParts(c, clientPath),
    profile: 'lte',
    namedOnly: true,
  })
  return c.body(null, 204)
})

subscriptions.get('/subscriptions', needs('admin'), async (c) => {
  const { channels, peers } = gatewayOf(c.env)
  const { key } = await channels.get(channelOf(c))
  const leases = await peers.catalog(key).leases(c.req.query('after') ?? '', PAGE_LEASES)
  return c.json({ subscriptions: leases.map(describe), after: leases[PAGE_LEASES - 1]?.client })
})

subscriptions.get('/subscriptions/:client', needs('admin'), async (c) => {
  const { channels, peers } = gatewayOf(c.env)
  const { client } = pathParts(c, clientPath)
  const lease = await peers.catalog((await channels.get(channelOf(c))).key).lease(client)
  if (!lease) throw new Problem('not-found', `The client "${client}" has no lease.`)
  return c.json(describe(lease))
})
