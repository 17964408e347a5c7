import { Hono } from 'hono'
import { sha256 } from 'hono/utils/crypto'
import { checked } from '../../src/checked.ts'
import { resolvedSchema, sqlName } from '../../src/declarations.ts'
import { STREAM_DEFAULTS, type StreamDefinition } from '../../src/edge/stream/definition.ts'
import type { Idempotency } from '../../src/edge/stream/receipts.ts'
import { combine } from '../../src/edge/types/format.ts'
import { formatOf, type ReadOptions, readEvents } from '../../src/formats/events.ts'
import { LIMITS } from '../../src/limits.ts'
import { Problem } from '../../src/problem.ts'
import { declarationOf, type Events, type Schema } from '../../src/schema.ts'
import { formatTimestamp } from '../../src/values.ts'
import { type AppContext, type AppEnv, channelOf, gatewayOf } from '../context.ts'
import { needs } from '../guard.ts'
import { jsonBody, queryString } from '../input.ts'
import { force, readOptions, streamBody } from '../schemas.ts'

export const streams = new Hono<AppEnv>()

/** What clients send when they were told nothing. The format is then worked out from the body. */
const VAGUE_TYPES = /^\s*(text\/plain|application\/(octet-stream|x-www-form-urlencoded)|$)/i

function describe(stream: StreamDefinition): object {
  const { id: _id, firstWidth: _width, revision: _revision, name, schema, ...settings } = stream
  return { name, ...declarationOf(schema), ...settings }
}

streams.get('/streams', needs('admin'), async (c) =>
  c.json({ streams: (await gatewayOf(c.env).streams.list(channelOf(c))).map(describe) }),
)

streams.get('/streams/:name', needs('publish'), async (c) => {
  const { watermark, ...stream } = await gatewayOf(c.env).streams.get(channelOf(c), c.req.param('name'))
  return c.json({ ...describe(stream), watermark: watermark === null ? null : formatTimestamp(watermark) })
})

streams.put('/streams/:name', needs('admin'), async (c) => {
  const name = checked(sqlName, c.req.param('name'), "The stream's name")
  const { type: typeName, columns = [], time, key, ...settings } = await jsonBody(c, streamBody)
  const gateway = gatewayOf(c.env)
  const type = typeName === undefined ? undefined : await gateway.peers.directory().type(typeName)
  const inherited = type ? [{ ...type.format, owner: `the type "${type.name}"` }] : []
  const format = combine([...inherited, { columns, time, owner: 'the stream' }])
  const schema = checked(resolvedSchema, { ...format, key }, 'The body')
  return c.json(
    describe(
      await gateway.streams.put(channelOf(c), {
        name,
        schema,
        type: type?.name,
        ...STREAM_DEFAULTS,
        ...settings,
      }),
    ),
  )
})

streams.delete('/streams/:name', needs('admin'), async (c) => {
  await gatewayOf(c.env).streams.delete(channelOf(c), c.req.param('name'), queryString(c, force).force)
  return c.body(null, 204)
})

streams.post('/streams/:name/events', needs('publish'), async (c) => {
  const options = readOptionsOf(c)
  const body = new Uint8Array(await c.req.arrayBuffer())
  const read = (schema: Schema): Events => {
    const maxRows = Math.min(LIMITS.batchRows, Math.floor(LIMITS.batchCells / schema.columns.length))
    return readEvents(body, schema, { ...options, maxRows })
  }
  return c.json(
    await gatewayOf(c.env).streams.append(
      channelOf(c),
      c.req.param('name'),
      read,
      await idempotencyOf(c, body),
    ),
  )
})

function readOptionsOf(c: AppContext): ReadOptions {
  const type = c.req.header('content-type') ?? ''
  const options = queryString(c, readOptions)
  const format = options.format ?? formatOf(type)
  if (!format && !VAGUE_TYPES.test(type)) {
    const detail = `Events come as application/json, application/x-ndjson or text/csv, not as "${type}".`
    throw new Problem('unsupported-media-type', detail)
  }
  if ((c.req.header('content-encoding') ?? 'identity') !== 'identity') {
    throw new Problem('unsupported-media-type', 'Send events without a Content-Encoding.')
  }
  return { format, charset: /;\s*charset="?([^";\s]+)/i.exec(type)?.[1], ...options }
}

async function idempotencyOf(c: AppContext, body: Uint8Array): Promise<Idempotency | undefined> {
  const key = c.req.header('idempotency-key')
  if (key === undefined) return undefined
  if (key === '' || key.length > 255)
    throw new Problem('invalid-request', 'An Idempotency-Key has 1 to 255 characters.')
  return { key, digest: (await sha256(body)) as string }
}
