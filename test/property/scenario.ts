import type { Query, Scenario } from './description.ts'
import { Queries } from './queries.ts'
import { Random } from './random.ts'
import { BASE_SOURCES, schemaOf } from './sources.ts'
import { sqlText } from './sql-text.ts'
import { generateSteps } from './steps.ts'
import { Terms } from './terms.ts'

/** Just before a leap day ends, a year ends, and time turns positive. */
const STARTS = ['2024-02-29T23:59:40Z', '2023-12-31T23:59:40Z', '1969-12-31T23:59:40Z'].map(Date.parse)

/** Event times lie from 15 seconds before `startMs` to at most five minutes after it. */
export function generateScenario(seed: number, startMs = STARTS[seed % STARTS.length]): Scenario {
  const random = new Random(seed)
  const terms = new Terms(random, startMs)
  const generator = new Queries(random, terms)
  const { kind } = generator.generate({ kind: random.pick(['events', 'table'] as const) })
  const { descriptions } = generator
  const texts = descriptions.map(sqlText)
  const sources = readBy(descriptions)
  const localTables = (queries: Query[]) =>
    readBy(queries)
      .filter((source) => source.local)
      .map((source) => ({ name: source.name, ...schemaOf(source) }))

  return {
    seed,
    streams: sources
      .filter((source) => !source.local)
      .map((source, id) => ({
        id,
        name: source.name,
        schema: schemaOf(source),
        ...(source.timed && { latenessMs: random.pick([0, 1000, 3000, 6000]) }),
      })),
    tables: localTables(descriptions),
    queries: descriptions
      .slice(0, -1)
      .map((query, i) => ({ name: query.name, sql: texts[i], tables: localTables([query]) })),
    sql: texts[texts.length - 1],
    params: Object.fromEntries(
      Object.entries(terms.params).filter(([name]) => new RegExp(`\\$${name}\\b`).test(texts.join(' '))),
    ),
    kind,
    steps: generateSteps(random, sources, startMs),
    descriptions,
  }
}

/** What a failure prints. */
export function describeScenario({ seed, queries, sql, params }: Scenario): string {
  const named = queries.map((query) => `-- ${query.name}\n${query.sql}`)
  return [`Seed ${seed}`, ...named, `-- the query\n${sql}`, `-- parameters ${JSON.stringify(params)}`].join(
    '\n',
  )
}

function readBy(queries: Query[]) {
  return BASE_SOURCES.filter(({ name }) =>
    queries.some(({ from }) => from.some(({ source }) => source === name)),
  )
}
