import { z } from 'zod'
import { importPipe } from '../../src/mashup/import.ts'
import { checkPipe } from '../../src/mashup/schema.ts'
import { Problem } from '../../src/problem.ts'
import * as answers from '../answers.ts'
import { channelOf, gatewayOf } from '../context.ts'
import { CHANNEL, Routes } from '../route.ts'

const MAX_FILE_BYTES = 1024 * 1024

/** Pipes that are being edited. Nothing here stores one. */
export const drafts = new Routes('Drafts', CHANNEL)

drafts.post(
  '/drafts/import',
  {
    id: 'importDraft',
    summary: 'Translate a Yahoo! Pipes export or an OPML file into a pipe, without storing it',
    needs: 'admin',
    upload: { 'application/json': z.looseObject({}), 'text/x-opml': null },
    gives: answers.pipe.omit({ name: true, status: true }),
  },
  async (c) => {
    const body = new Uint8Array(await c.req.arrayBuffer())
    if (body.length > MAX_FILE_BYTES)
      throw new Problem('too-large', `A pipe may be at most ${MAX_FILE_BYTES} bytes.`)
    return c.json(importPipe(body))
  },
)

drafts.post(
  '/drafts/preview',
  {
    id: 'previewDraft',
    summary: 'Run a pipe as far as its output, without storing it',
    needs: 'admin',
    body: z.strictObject({
      pipe: z.looseObject({}),
      params: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).default({}),
    }),
    gives: answers.run.extend({ count: z.int() }),
  },
  async (c, { body: { pipe, params } }) =>
    c.json(await gatewayOf(c.env).pipes.preview(channelOf(c), checkPipe(pipe), params)),
)
