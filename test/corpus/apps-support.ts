import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest'
import { ChannelApi } from '../../src/cli/api.ts'
import { type DevServer, startDevServer } from '../../src/cli/dev-server.ts'
import { connect } from '../../src/client/index.ts'
import { record } from '../support/api.ts'

export const CORPUS = join(import.meta.dirname, '../../../shared/corpus')
export const PLACEMENTS = ['server-ops', 'client-ops']

/** Runs workerd for a file's tests. Gives a function that opens a channel there for one of them. */
export function deployment() {
  let server: DevServer
  let channels = 0
  beforeAll(async () => {
    server = await startDevServer()
  })
  afterAll(() => server?.close())

  return async (placement) => {
    const channel = `app-${++channels}`
    const api = new ChannelApi({ ...server, channel })
    await api.call('PUT', '', { placement, periodMs: 10 })
    const phone = () => {
      const client = connect(server.url, { channel, token: server.token })
      onTestFinished(() => client.close())
      return { client, watch: (sql, params?) => record({ client }, sql, { params }) }
    }
    return { api, phone }
  }
}

/** Waits until a watched query shows just these rows, in this order, having missed nothing. */
export async function shows({ query, gaps }, expected) {
  expect(expected.length).toBeGreaterThan(0)
  await vi.waitFor(() => expect(query.current.rows).toEqual(expected), { timeout: 30_000, interval: 10 })
  expect(gaps).toEqual([])
}

/** SQLite, in which timestamps are ISO 8601 text in UTC, as the SDK gives them. */
export function sqlite(schema) {
  const db = new DatabaseSync(':memory:')
  db.exec(schema)
  return {
    upsert(table, rows) {
      const names = db
        .prepare('SELECT name FROM pragma_table_info(?)')
        .all(table)
        .map(({ name }) => name)
      const statement = db.prepare(`REPLACE INTO ${table} VALUES (${names.map(() => '?')})`)
      for (const row of rows) statement.run(...names.map((name) => row[name] ?? null))
    },
    all: (sql, params = {}) => db.prepare(sql).all(params),
  }
}

export const iso = (time) => new Date(time).toISOString()
