import { z } from 'zod'
import { Problem } from '../src/problem.ts'
import { didYouMean } from '../src/suggest.ts'
import type { AppContext } from './context.ts'

/** A definition or a subscription. Only events come in larger bodies. */
const MAX_JSON_LENGTH = 256 * 1024
const MAX_ISSUES = 5

/** Checks a value from a request. `where` names it in the error. */
export function checked<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const result = schema.safeParse(value)
  if (result.success) return result.data
  const known = schema instanceof z.ZodObject ? Object.keys(schema.shape) : []
  const faults = result.error.issues.slice(0, MAX_ISSUES).map((issue) => {
    const hint =
      issue.code === 'unrecognized_keys' && issue.path.length === 0 ? didYouMean(issue.keys[0], known) : ''
    return `${issue.path.length > 0 ? `${issue.path.join('.')}: ` : ''}${issue.message.replace(/[^.?]$/, '$&.')}${hint}`
  })
  throw new Problem('invalid-request', `${where} is not valid. ${faults.join(' ')}`)
}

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

export function queryString<T>(c: AppContext, schema: z.ZodType<T>): T {
  return checked(schema, c.req.query(), 'The query string')
}

export function pathParts<T>(c: AppContext, schema: z.ZodType<T>): T {
  return checked(schema, c.req.param(), 'The path')
}
