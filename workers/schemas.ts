import { z } from 'zod'
import { ORGANIZATIONS } from '../src/broadcast/format.ts'
import { STREAM_DEFAULTS } from '../src/edge/stream/definition.ts'
import { LIMITS } from '../src/limits.ts'
import { POLICIES } from '../src/mashup/policies.ts'
import { SQL_NAME } from '../src/names.ts'
import { ALGORITHM_NAMES, type Algorithm, isAlgorithm } from '../src/placement/algorithms.ts'
import { COLUMN_TYPES, type Column, type Schema } from '../src/schema.ts'
import type { LocalTable } from '../src/sql/compile.ts'
import { didYouMean } from '../src/suggest.ts'
import { SCOPES } from './access.ts'

const DAY_MS = 86_400_000
const YEAR_MS = 366 * DAY_MS
const MAX_PROFILES = 16

const between = (least: number, most: number): z.ZodInt => z.int().min(least).max(most)

/** A whole number in a path or a query string. */
export const digits = z
  .string()
  .regex(/^\d{1,15}$/, 'Expected a whole number')
  .transform(Number)

export const channelName = z
  .string()
  .regex(/^[A-Za-z0-9][\w-]{0,62}$/, 'Use up to 63 letters, digits, _ and -, starting with a letter or digit')

export const sqlName = z
  .string()
  .regex(SQL_NAME, 'Use up to 63 letters, digits, _ and -, starting with a letter or _')

export const clientId = z.string().regex(/^[\w-]{8,64}$/, 'Use 8 to 64 letters, digits, _ and -')

export const force = z.object({ force: z.stringbool().default(false) })

const profile = z.strictObject({
  bandwidth: z.number().positive(),
  tunePower: z.number().nonnegative(),
  powerUpEnergy: z.number().nonnegative(),
  speed: z.number().positive(),
  processPower: z.number().nonnegative(),
})

export const channelBody = z
  .strictObject({
    organization: z.enum(ORGANIZATIONS),
    periodMs: between(10, DAY_MS),
    placement: z.custom<Algorithm>(isAlgorithm, `Expected ${ALGORITHM_NAMES}`),
    public: z.boolean(),
    scheduling: z.enum(POLICIES),
    poolSize: between(1, 1000),
    perHost: between(1, 1000),
    shareFetches: z.boolean(),
    leaseMs: between(1000, 30 * DAY_MS),
    cycleRetentionMs: between(1000, 30 * DAY_MS),
    profiles: z
      .record(channelName, profile)
      .refine(
        (all) => Object.keys(all).length <= MAX_PROFILES,
        `A channel may have ${MAX_PROFILES} profiles`,
      ),
  })
  .partial()

export const tokenBody = z.strictObject({
  scopes: z.array(z.enum(SCOPES)).min(1),
  ttlMs: between(1000, 10 * YEAR_MS).default(DAY_MS),
})

const COLUMNS_EXPECTED = 'Expected an object of column names and types, such as {"price": "number"}'
const COLUMN_COUNT = `Declare from 1 to ${LIMITS.columns} columns`

/** Read by entries, because a record schema would drop a column named `__proto__`. */
const anyColumns = z
  .custom<object>((value) => typeof value === 'object' && value !== null && !Array.isArray(value), {
    error: COLUMNS_EXPECTED,
  })
  .transform((declared, context): Column[] => {
    const entries = Object.entries(declared)
    const refuse = (message: string, ...path: string[]): void =>
      context.addIssue({ code: 'custom', message, path })
    if (entries.length > LIMITS.columns) refuse(COLUMN_COUNT)
    const seen = new Set<string>()
    for (const [name, type] of entries) {
      if (!COLUMN_TYPES.includes(type)) refuse(`The type must be one of ${COLUMN_TYPES.join(', ')}`, name)
      if (name.trim() === '' || name.length > 128 || name === '_deleted')
        refuse('A column cannot have this name', name)
      if (seen.has(name.toLowerCase())) refuse('Another column has this name in another case', name)
      seen.add(name.toLowerCase())
    }
    return entries.map(([name, type]) => ({ name, type }))
  })

const columns = anyColumns.refine((all) => all.length > 0, COLUMN_COUNT)

const key = z.array(z.string()).min(1).optional()

/** Makes `time` and `key` name columns exactly. */
function resolveNames(declared: Schema, context: z.RefinementCtx): Schema {
  const column = (name: string, field: string): string => {
    const found = declared.columns.find((each) => each.name.toLowerCase() === name.toLowerCase())
    const hint = didYouMean(
      name,
      declared.columns.map((each) => each.name),
    )
    const message = !found
      ? `There is no column "${name}".${hint}`
      : field === 'time' &&
        found.type !== 'timestamp' &&
        `"${name}" is ${found.type}, and must be a timestamp`
    if (message) context.addIssue({ code: 'custom', message, path: [field] })
    return found?.name ?? name
  }
  return {
    columns: declared.columns,
    time: declared.time === undefined ? undefined : column(declared.time, 'time'),
    key: declared.key && [...new Set(declared.key.map((name) => column(name, 'key')))],
  }
}

export const typeBody = z.strictObject({
  extends: z
    .union([z.string().transform((name) => [name]), z.array(z.string()).max(LIMITS.typeParents)], {
      error: "Expected a type's name, or an array of them",
    })
    .default([]),
  columns: anyColumns.default([]),
  time: z.string().optional(),
  payload: z.boolean().default(false),
})

export const streamBody = z
  .strictObject({
    type: z.string().optional(),
    columns: anyColumns.optional(),
    time: z.string().optional(),
    key,
    latenessMs: between(0, YEAR_MS).default(STREAM_DEFAULTS.latenessMs),
    idleMs: between(0, Number.MAX_SAFE_INTEGER).default(STREAM_DEFAULTS.idleMs),
    retentionMs: between(1, 100 * YEAR_MS).default(STREAM_DEFAULTS.retentionMs),
    private: z.boolean().default(STREAM_DEFAULTS.private),
  })
  .superRefine(({ type, columns }, context) => {
    if (type !== undefined || columns?.length) return
    const message = `${columns ? COLUMN_COUNT : COLUMNS_EXPECTED}, or give a type`
    context.addIssue({ code: 'custom', message, path: ['columns'] })
  })

export const schemaBody = z.custom<Schema>().transform(resolveNames)

export const readOptions = z
  .strictObject({
    format: z.enum(['json', 'ndjson', 'csv']),
    delimiter: z.string(),
    decimal: z.enum(['.', ',']),
    dateOrder: z.enum(['dmy', 'mdy']),
    epoch: z.enum(['s', 'ms']),
    unknownColumns: z.enum(['refuse', 'ignore']),
    charset: z.string(),
  })
  .partial()

const tables = z
  .record(sqlName, z.strictObject({ columns, key }).transform(resolveNames))
  .transform((all): LocalTable[] => Object.entries(all).map(([name, schema]) => ({ name, ...schema })))

export const queryBody = z.strictObject({ sql: z.string(), tables: tables.default([]) })

const listener = {
  profile: z.string().max(64).default('lte'),
  listening: z.enum(['whole', 'selected']).optional(),
}

export const subscribeBody = z
  .object({
    client: clientId,
    sql: z.string().optional(),
    name: z.string().optional(),
    params: z.union([z.array(z.unknown()), z.record(z.string(), z.unknown())]).optional(),
    tables: tables.optional(),
    ...listener,
  })
  .refine(({ sql, name }) => (sql === undefined) !== (name === undefined), 'Give either sql or name')

export const leaseBody = z.object({ queries: z.array(z.int()).max(LIMITS.clientQueries), ...listener })
