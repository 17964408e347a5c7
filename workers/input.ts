import { z } from 'zod'
import { checked } from '../src/checked.ts'
import { importPipe } from '../src/mashup/import.ts'
import type { Pipe } from '../src/mashup/pipe.ts'
import { Problem } from '../src/problem.ts'
import type { AppContext } from './context.ts'

/** A definition or a subscription. Only events come in larger bodies. */
const MAX_JSON_LENGTH = 256 * 1024
const MAX_PIPE_BYTES = 1024 * 1024

/** An empty body counts as `{}`. */
export async function jsonBody<T>(c: AppContext, schema: z.ZodType<T>): Promise<T> {
  const text = await c.req.text()
  if (text.length > MAX_JSON_LENGTH) {
    throw new Problem('too-large', `This route takes a body of at most ${MAX_JSON_LENGTH} characters.`)
  }
  let value: unknown
  try {
    value = JSON.parse(text.trim() || '{}')
  } catch (error) {
    throw new Problem('invalid-request', `The body is not JSON: ${(error as Error).message}`)
  }
  return checked(schema, value, 'The body')
}

/** What `pipeBody` takes. */
export const PIPE_UPLOAD = {
  'application/json': z
    .looseObject({})
    .describe('`{operators, output, params?, title?, schedule?}`, or a Yahoo! Pipes export'),
  'text/x-opml': null,
}

export async function pipeBody(c: AppContext): Promise<Pipe> {
  const body = new Uint8Array(await c.req.arrayBuffer())
  if (body.length <= MAX_PIPE_BYTES) return importPipe(body)
  throw new Problem('too-large', `A pipe may be at most ${MAX_PIPE_BYTES} bytes.`)
}
