import { Hono } from 'hono'
import { checked } from '../../src/checked.ts'
import { sqlName } from '../../src/declarations.ts'
import type { DescribedType } from '../../src/edge/types/registry.ts'
import { declarationOf } from '../../src/schema.ts'
import { type AppEnv, gatewayOf } from '../context.ts'
import { needs } from '../guard.ts'
import { jsonBody } from '../input.ts'
import { typeBody } from '../schemas.ts'

export const types = new Hono<AppEnv>()

function describe(type: DescribedType): object {
  return { ...type, ...declarationOf(type), format: declarationOf(type.format) }
}

types.get('/', needs('admin'), async (c) =>
  c.json({ types: (await gatewayOf(c.env).peers.directory().types()).map(describe) }),
)

types.get('/:name', needs('admin'), async (c) =>
  c.json(describe(await gatewayOf(c.env).peers.directory().type(c.req.param('name')))),
)

types.put('/:name', needs('admin'), async (c) => {
  const name = checked(sqlName, c.req.param('name'), "The type's name")
  return c.json(describe(await gatewayOf(c.env).types.put({ name, ...(await jsonBody(c, typeBody)) })))
})

types.delete('/:name', needs('admin'), async (c) => {
  await gatewayOf(c.env).types.delete(c.req.param('name'))
  return c.body(null, 204)
})
