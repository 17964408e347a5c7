import { sha256 } from 'hono/utils/crypto'
import { z } from 'zod'
import { checked } from '../../src/checked.ts'
import { streamBody } from '../../src/config/schemas.ts'
import { resolvedSchema, sqlName } from '../../src/declarations.ts'
import type { StreamDefinition } from '../../src/edge/stream/definition.ts'
import type { Idempotency } from '../../src/edge/stream/receipts.ts'
import { formatOf, type ReadOptions, readEvents } from '../../src/formats/events.ts'
import { LIMITS } from '../../src/limits.ts'
import { Problem } from '../../src/problem.ts'
import { declarationOf, type Events, type Schema } from '../../src/schema.ts'
import { STREAM_DEFAULTS } from '../../src/stream-settings.ts'
import { combine } from '../../src/types/format.ts'
import { formatTimestamp } from '../../src/values.ts'
import * as answers from '../http/answers.ts'
import { type AppContext, channelOf, gatewayOf } from '../http/context.ts'
import { CHANNEL, Routes } from '../http/route.ts'
import { force, readOptions } from '../http/schemas.ts'

export const streams = new Routes('Streams', CHANNEL)

const event = z.looseObject({}).describe("Values by column, of the stream's types")

/** What clients send when told nothing, and Windows for a CSV file. The body then shows the format. */
const VAGUE_TYPES = /^\s*(text\/plain|application\/(octet-stream|x-www-form-urlencoded|vnd\.ms-excel)|$)/i

function describe(stream: StreamDefinition): object {
  const { id: _id, firstWidth: _width, revision: _revision, name, schema, ...settings } = stream
  return { name, ...declarationOf(schema), ...settings }
}

streams.get(
  '/streams',
  {
    id: 'listStreams',
    summary: 'List the streams and tables',
    needs: 'admin',
    gives: answers.listOf('streams', answers.stream),
  },
  async (c) => c.json({ streams: (await gatewayOf(c.env).streams.list(channelOf(c))).map(describe) }),
)

streams.get(
  '/streams/:name',
  {
    id: 'getStream',
    summary: "Read a stream's definition and counts",
    needs: 'publish',
    gives: answers.streamStatus,
  },
  async (c, { path }) => {
    const { watermark, ...stream } = await gatewayOf(c.env).streams.get(channelOf(c), path.name)
    return c.json({ ...describe(stream), watermark: watermark === null ? null : formatTimestamp(watermark) })
  },
)

streams.put(
  '/streams/:name',
  {
    id: 'putStream',
    summary: 'Declare a stream or a table, change its settings, or add columns',
    needs: 'admin',
    path: { name: sqlName.describe("The stream's name") },
    body: streamBody,
    gives: answers.stream,
  },
  async (c, { path: { name }, body }) => {
    const { type: typeName, columns = [], time, key, ...settings } = body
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
  },
)

streams.delete(
  '/streams/:name',
  { id: 'deleteStream', summary: 'Delete a stream and its events', needs: 'admin', query: force, gives: 204 },
  async (c, { path, query }) => {
    await gatewayOf(c.env).streams.delete(channelOf(c), path.name, query.force)
    return c.body(null, 204)
  },
)

streams.post(
  '/streams/:name/events',
  {
    id: 'appendEvents',
    summary: 'Append events, all or none',
    needs: 'publish',
    query: readOptions,
    headers: { 'Idempotency-Key': 'A retry of the same bytes under the same key adds nothing' },
    upload: {
      'application/json': z.union([event, z.array(event)]),
      'application/x-ndjson': null,
      'text/csv': null,
    },
    gives: answers.receipt,
  },
  async (c, { path, query }) => {
    const options = readOptionsOf(c, query)
    const body = new Uint8Array(await c.req.arrayBuffer())
    const read = (schema: Schema): Events => {
      const maxRows = Math.min(LIMITS.batchRows, Math.floor(LIMITS.batchCells / schema.columns.length))
      return readEvents(body, schema, { ...options, maxRows })
    }
    return c.json(
      await gatewayOf(c.env).streams.append(channelOf(c), path.name, read, await idempotencyOf(c, body)),
    )
  },
)

function readOptionsOf(c: AppContext, options: ReadOptions): ReadOptions {
  const type = c.req.header('content-type') ?? ''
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
