import { Hono } from 'hono'
import { z } from 'zod'
import { readerReports, recentEvents } from '../../src/edge/gateway/stream-report.ts'
import type { EnergySample } from '../../src/edge/planner/history.ts'
import { formatTimestamp } from '../../src/values.ts'
import { type AppEnv, channelOf, gatewayOf } from '../context.ts'
import { needs } from '../guard.ts'
import { queryString } from '../input.ts'
import { digits } from '../schemas.ts'

/** Looking into a channel, which changes nothing. */
export const inspection = new Hono<AppEnv>()

const eventsQuery = z.object({ limit: digits.pipe(z.number().min(1).max(1000)).default(50) })

inspection.get('/streams/:name/events', needs('admin'), async (c) => {
  const { limit } = queryString(c, eventsQuery)
  const { channels, peers } = gatewayOf(c.env)
  const { key } = await channels.get(channelOf(c))
  return c.json({ events: await recentEvents(peers, key, c.req.param('name'), limit) })
})

inspection.get('/streams/:name/readers', needs('admin'), async (c) => {
  const { channels, peers, clock } = gatewayOf(c.env)
  const { key } = await channels.get(channelOf(c))
  return c.json({ readers: await readerReports(peers, key, c.req.param('name'), clock.now()) })
})

inspection.get('/plan/history', needs('admin'), async (c) => {
  const { channels, peers } = gatewayOf(c.env)
  const { key } = await channels.get(channelOf(c))
  const samples = (await peers.catalog(key).samples()) as EnergySample[]
  return c.json({ samples: samples.map((sample) => ({ ...sample, at: formatTimestamp(sample.at) })) })
})
