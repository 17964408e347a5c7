import { Hono } from 'hono'
import { checked } from '../../src/checked.ts'
import type { Channel } from '../../src/edge/gateway/channels.ts'
import { readPlan } from '../../src/edge/planner/replan.ts'
import { formatTimestamp } from '../../src/values.ts'
import { issueToken } from '../access.ts'
import { type AppEnv, channelOf, gatewayOf } from '../context.ts'
import { needs, secretOf } from '../guard.ts'
import { jsonBody } from '../input.ts'
import { channelBody, channelName, tokenBody } from '../schemas.ts'

export const channels = new Hono<AppEnv>()

function describe({ name, incarnation, settings: { revision: _, ...settings } }: Channel): object {
  return { name, incarnation, ...settings }
}

/** 64 random bits, kept short because every cycle's URL has them. */
function newIncarnation(): string {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)
}

channels.get('/', needs('admin'), async (c) =>
  c.json({ channels: (await gatewayOf(c.env).channels.list()).map(describe) }),
)

channels.get('/:channel', needs('admin'), async (c) =>
  c.json(describe(await gatewayOf(c.env).channels.get(channelOf(c)))),
)

channels.put('/:channel', needs('admin'), async (c) => {
  const name = checked(channelName, channelOf(c), "The channel's name")
  return c.json(
    describe(await gatewayOf(c.env).channels.put(name, newIncarnation(), await jsonBody(c, channelBody))),
  )
})

channels.patch('/:channel', needs('admin'), async (c) =>
  c.json(describe(await gatewayOf(c.env).channels.patch(channelOf(c), await jsonBody(c, channelBody)))),
)

channels.delete('/:channel', needs('admin'), async (c) => {
  const gateway = gatewayOf(c.env)
  gateway.selections.forget(await gateway.channels.delete(channelOf(c)))
  return c.body(null, 204)
})

channels.post('/:channel/tokens', needs('admin'), async (c) => {
  const { scopes, ttlMs } = await jsonBody(c, tokenBody)
  const { name } = await gatewayOf(c.env).channels.get(channelOf(c))
  const expiresAt = Math.ceil((Date.now() + ttlMs) / 1000) * 1000
  const token = await issueToken(secretOf(c), name, scopes, expiresAt)
  return c.json({ token, scopes, expiresAt: formatTimestamp(expiresAt) })
})

channels.get('/:channel/plan', needs('admin'), async (c) => {
  const gateway = gatewayOf(c.env)
  const { key, settings } = await gateway.channels.get(channelOf(c))
  return c.json(await readPlan(gateway.peers, key, settings))
})

channels.post('/:channel/replan', needs('admin'), async (c) => {
  const gateway = gatewayOf(c.env)
  const channel = await gateway.channels.get(channelOf(c))
  await gateway.channels.tend(channel)
  return c.json(await readPlan(gateway.peers, channel.key, channel.settings))
})
