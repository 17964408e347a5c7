import { z } from 'zod'
import { ORGANIZATIONS } from '../src/broadcast/format.ts'
import {
  anyColumns,
  between,
  COLUMN_COUNT,
  COLUMNS_EXPECTED,
  columns,
  DAY_MS,
  key,
  params,
  resolveNames,
  sqlName,
  streamSettings,
  YEAR_MS,
} from '../src/declarations.ts'
import { LIMITS } from '../src/limits.ts'
import { POLICIES } from '../src/mashup/policies.ts'
import { ALGORITHM_NAMES, type Algorithm, isAlgorithm } from '../src/placement/algorithms.ts'
import { LISTENINGS } from '../src/placement/profiles.ts'
import type { LocalTable } from '../src/sql/compile.ts'
import { SCOPES } from './access.ts'

const MAX_PROFILES = 16

/** A whole number in a path or a query string. */
export const digits = z
  .string()
  .regex(/^\d{1,15}$/, 'Expected a whole number')
  .transform(Number)

export const channelName = z
  .string()
  .regex(/^[A-Za-z0-9][\w-]{0,62}$/, 'Use up to 63 letters, digits, _ and -, starting with a letter or digit')

export const clientId = z.string().regex(/^[\w-]{8,64}$/, 'Use 8 to 64 letters, digits, _ and -')

export const force = z.object({ force: z.stringbool().default(false) })

const profile = z.strictObject({
  bandwidth: z.number().positive(),
  tunePower: z.number().nonnegative(),
  powerUpEnergy: z.number().nonnegative(),
  tailMs: z.number().nonnegative().optional(),
  tailPower: z.number().nonnegative().optional(),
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
    relaySockets: between(1, 30_000),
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
    ...streamSettings,
  })
  .superRefine(({ type, columns }, context) => {
    if (type !== undefined || columns?.length) return
    const message = `${columns ? COLUMN_COUNT : COLUMNS_EXPECTED}, or give a type`
    context.addIssue({ code: 'custom', message, path: ['columns'] })
  })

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
  listening: z.enum(LISTENINGS).optional(),
  freshMs: between(0, LIMITS.freshMs).optional(),
}

const known = <T>(item: z.ZodType<T>): z.ZodArray<z.ZodType<T>> => z.array(item).max(1000)

const abilities = z.object({
  plan: known(z.int()),
  wire: known(z.int()),
  operators: known(z.string()),
  functions: known(z.string()),
})

export const subscribeBody = z
  .object({
    client: clientId,
    sql: z.string().optional(),
    name: z.string().optional(),
    params: params.optional(),
    tables: tables.optional(),
    abilities: abilities.optional(),
    ...listener,
  })
  .refine(({ sql, name }) => (sql === undefined) !== (name === undefined), 'Give either sql or name')

export const leaseBody = z.object({ queries: z.array(z.int()).max(LIMITS.clientQueries), ...listener })
