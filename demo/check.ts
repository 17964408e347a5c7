import { setTimeout as sleep } from 'node:timers/promises'
import { readEvents } from '../src/formats/events.ts'
import { type OfflineStream, runOffline } from '../src/offline.ts'
import { Problem } from '../src/problem.ts'
import { type Declaration, schemaOf } from '../src/schema.ts'
import type { RowObject } from '../src/values.ts'
import { APPS, type App } from './apps.ts'
import type { Phone } from './channel.ts'

const POLL_MS = 20
const PATIENCE_MS = 60_000

export interface Sent {
  name: string
  declaration: Declaration
  rows: RowObject[]
}

/** Each query's rows, by its name, as the offline runner gives them for what has been sent. */
export type Answers = Map<string, RowObject[]>

export function answersFor(sent: Sent[]): Answers {
  const streams = sent.map(toOffline)
  return new Map(
    APPS.flatMap((app) =>
      Object.entries(app.queries).map(([name, sql]) => {
        const all = app.localTable ? [...streams, toOffline(app.localTable)] : streams
        const { rows } = runOffline(sql, all, {}, Date.now())
        // Offline every window closes, and live only those that the events have passed.
        const watermark = watermarkOf(app, sent)
        return [name, rows.filter(({ window_end = '' }) => (window_end as string) <= watermark)] as const
      }),
    ),
  )
}

/** Waits until every phone holds exactly the answers, and so the same rows as every other. */
export async function untilPhonesHold(phones: Phone[], answers: Answers): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS
  for (const [name, expected] of answers) {
    const wanted = fingerprint(expected)
    for (const query of phones.flatMap(({ queries }) => queries.get(name) ?? [])) {
      while (query.current.rows.length < expected.length && Date.now() < deadline) await sleep(POLL_MS)
      const { rows, error } = query.current
      if (fingerprint(rows) === wanted) continue
      const counts = `${rows.length} against ${expected.length}`
      throw (
        error ?? new Problem('internal', `A phone's rows for "${name}" are not the offline ones (${counts}).`)
      )
    }
  }
}

function fingerprint(rows: RowObject[]): string {
  return rows
    .map((row) => JSON.stringify(row))
    .sort()
    .join()
}

function watermarkOf({ stream }: App, sent: Sent[]): string {
  const { declaration, rows } = sent.find(({ name }) => name === stream) as Sent
  return rows[rows.length - 1][declaration.time as string] as string
}

function toOffline({ name, declaration, rows }: Sent): OfflineStream {
  const schema = schemaOf(declaration)
  return { name, schema, events: readEvents(Buffer.from(JSON.stringify(rows)), schema) }
}
