import type { QueryRequest } from '../graph/subscription.ts'
import { Problem } from '../problem.ts'
import { canonicalJson, toRowObject } from '../values.ts'
import { Driver } from './driver.ts'
import { Http } from './http.ts'
import { Handle } from './live-query.ts'
import { Table } from './local-tables.ts'
import { runPipe } from './pipe.ts'
import { Query } from './query.ts'
import { loadState, saveState } from './saved-state.ts'
import { Session } from './session.ts'
import type { Client, ClientOptions, LiveQuery, LocalTable, TableDeclaration, WatchOptions } from './types.ts'

const DEFAULT_MAX_ROWS = 10_000
/** How long a restored query waits to be watched again. */
const DORMANT_MS = 60_000

export function connect(url: string, options: ClientOptions): Client {
  if (!/^https?:\/\//.test(url) || !options?.channel) {
    throw new Problem(
      'invalid-request',
      "Connect with a URL and a channel: connect('https://…', { channel: 'markets' }).",
    )
  }
  const { channel, profile = 'lte', listening, state } = options
  const session = new Session(Math.random)
  const id = state === undefined ? randomId() : loadState(session, channel, state)
  const http = new Http(url, options)
  const handles = new Map<Query, Handle>()
  const dormantUntil = Date.now() + DORMANT_MS
  let closed = false

  const tell = (): void => {
    if (Date.now() > dormantUntil) session.dormant = []
    for (const handle of [...handles.values()]) handle.tell()
  }
  const driver = new Driver(session, http, { client: id, profile, listening }, tell)

  function table(name: string, declaration?: TableDeclaration): LocalTable {
    const known = session.replica.table(name)
    const declared = declaration && new Table(name, declaration)
    const own = known ?? declared
    if (!own || (declared && canonicalJson(declared.declaration) !== canonicalJson(own.declaration))) {
      const fault = own ? 'is already declared with other columns or another key' : 'has not been declared'
      throw new Problem('invalid-request', `The local table "${name}" ${fault}.`)
    }
    if (!known) session.replica.tables.push(own)
    const writer = (deleting: boolean) => (rows: object | object[]) => {
      const change = own.write(Array.isArray(rows) ? rows : [rows], deleting)
      session.replica.changeTable([...session.queries, ...session.dormant], own, change)
      tell()
      return handle
    }
    const handle: LocalTable = {
      upsert: writer(false),
      delete: writer(true),
      rows: () => own.rows.rows().map((row) => toRowObject(own.schema.columns, row)),
    }
    return handle
  }

  function watch<R>(
    text: string,
    { params, freshMs = 0, maxRows = DEFAULT_MAX_ROWS }: WatchOptions = {},
  ): LiveQuery<R> {
    if (closed) throw new Problem('invalid-request', 'The client is closed.')
    if (!(freshMs >= 0 && maxRows >= 0))
      throw new Problem('invalid-request', 'freshMs and maxRows are numbers from 0 up.')
    const key = canonicalJson({ [/^[\w-]+$/.test(text) ? 'name' : 'sql']: text, params })
    const query =
      session.dormant.find(({ request }) => canonicalJson(request) === key) ??
      new Query(JSON.parse(key) as QueryRequest)
    session.dormant = session.dormant.filter((each) => each !== query)
    Object.assign(query, { freshMs, maxRows })
    const handle = new Handle(query, () => {
      if (!handles.delete(query)) return
      session.remove(query)
      handle.tell()
      driver.nudge()
    })
    handles.set(query, handle)
    session.add(query)
    driver.nudge()
    return handle as LiveQuery as LiveQuery<R>
  }

  return {
    table,
    watch,
    pipe: (name, params = {}) => runPipe(http, name, params),
    save: () => saveState(session, channel, id),
    stats: () => ({
      requests: http.requests,
      bytes: http.bytes,
      operators: new Set(session.queries.flatMap((query) => [...query.operators.values()])).size,
      processorCycles: session.replica.processorCycles,
    }),
    async close({ keepLease = false } = {}) {
      if (closed) return
      closed = true
      const stopped = driver.stop(!keepLease)
      for (const handle of [...handles.values()]) handle.close()
      await stopped
    },
  }
}

/** It only names a lease, and grants nothing, so it need not come from a secure source. */
function randomId(): string {
  return Array.from({ length: 16 }, () => Math.floor(Math.random() * 36).toString(36)).join('')
}
