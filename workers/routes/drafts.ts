import { Hono } from 'hono'
import { z } from 'zod'
import { importPipe } from '../../src/mashup/import.ts'
import { checkPipe } from '../../src/mashup/schema.ts'
import { Problem } from '../../src/problem.ts'
import { type AppEnv, channelOf, gatewayOf } from '../context.ts'
import { needs } from '../guard.ts'
import { jsonBody } from '../input.ts'

const MAX_FILE_BYTES = 1024 * 1024

/** Pipes that are being edited. Nothing here stores one. */
export const drafts = new Hono<AppEnv>()

const previewBody = z.strictObject({
  pipe: z.looseObject({}),
  params: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).default({}),
})

drafts.post('/drafts/import', needs('admin'), async (c) => {
  const body = new Uint8Array(await c.req.arrayBuffer())
  if (body.length > MAX_FILE_BYTES)
    throw new Problem('too-large', `A pipe may be at most ${MAX_FILE_BYTES} bytes.`)
  return c.json(importPipe(body))
})

drafts.post('/drafts/preview', needs('admin'), async (c) => {
  const { pipe, params } = await jsonBody(c, previewBody)
  return c.json(await gatewayOf(c.env).pipes.preview(channelOf(c), checkPipe(pipe), params))
})
