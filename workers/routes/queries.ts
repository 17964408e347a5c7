import { Hono } from 'hono'
import { checked } from '../../src/checked.ts'
import { sqlName } from '../../src/declarations.ts'
import type { DescribedQuery } from '../../src/edge/catalog/definitions.ts'
import { firstCut } from '../../src/edge/gateway/subscriptions.ts'
import { declarationOf } from '../../src/schema.ts'
import { type AppEnv, channelOf, gatewayOf } from '../context.ts'
import { needs } from '../guard.ts'
import { jsonBody, queryString } from '../input.ts'
import { force, queryBody } from '../schemas.ts'

export const queries = new Hono<AppEnv>()

function describe({ tables, columns, ...query }: DescribedQuery): object {
  const declared = Object.fromEntries(tables.map((table) => [table.name, declarationOf(table)]))
  return { ...query, tables: declared, columns: declarationOf({ columns }).columns }
}

queries.get('/queries', needs('admin'), async (c) => {
  const { channels, peers } = gatewayOf(c.env)
  const { key } = await channels.get(channelOf(c))
  return c.json({ queries: (await peers.catalog(key).namedQueries()).map(describe) })
})

queries.get('/queries/:name', needs('admin'), async (c) => {
  const { channels, peers } = gatewayOf(c.env)
  const { key } = await channels.get(channelOf(c))
  return c.json(describe(await peers.catalog(key).namedQuery(c.req.param('name'))))
})

queries.put('/queries/:name', needs('admin'), async (c) => {
  const name = checked(sqlName, c.req.param('name'), "The query's name")
  const body = await jsonBody(c, queryBody)
  const { channels, peers } = gatewayOf(c.env)
  const { key, settings } = await channels.get(channelOf(c))
  const query = await peers.catalog(key).putQuery({ name, ...body }, firstCut(settings))
  await channels.propagate(key)
  return c.json(describe(query))
})

queries.delete('/queries/:name', needs('admin'), async (c) => {
  const { channels, peers } = gatewayOf(c.env)
  const { key } = await channels.get(channelOf(c))
  await peers.catalog(key).deleteQuery(c.req.param('name'), queryString(c, force).force)
  await channels.propagate(key)
  return c.body(null, 204)
})
