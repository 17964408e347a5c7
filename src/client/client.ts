import { MAX_BUCKETS } from '../broadcast/buckets.ts'
import { Radio } from '../placement/radio.ts'
import { Problem } from '../problem.ts'
import type { QueryRequest } from '../subscription/messages.ts'
import { canonicalJson, toRowObject } from '../values.ts'
import { steadyClock } from './clock.ts'
import { Driver } from './driver.ts'
import { Http } from './http.ts'
import { Keeper } from './keeper.ts'
import { Handle } from './live-query.ts'
import { runPipe } from './pipe.ts'
import type { Query } from './query.ts'
import { isStarting } from './roster.ts'
import { parseState, saveState } from './saved-state.ts'
import { Session } from './session.ts'
import { Shelf } from './shelf.ts'
import type {
  Client,
  ClientOptions,
  LiveQuery,
  LocalTable,
  SocketClass,
  TableDeclaration,
  WatchOptions,
} from './types.ts'

const DEFAULT_MAX_ROWS = 10_000
/** How long a restored query stays in the lease without being watched again. */
const HELD_MS = 60_000

export function connect(url: string, options: ClientOptions): Client {
  check(
    /^https?:\/\//.test(url) && options?.channel,
    "Connect with a URL and a channel: connect('https://…', { channel: 'markets' }).",
  )
  const {
    channel,
    profile = 'lte',
    listening,
    keepAliveMs,
    state,
    storage,
    onError = console.error,
  } = options
  check(keepAliveMs === undefined || keepAliveMs >= 100, 'keepAliveMs is a number from 100 up.')
  // A fetch of the app's own may be the only way to the edge.
  const Socket =
    options.WebSocket ?? (options.fetch ? undefined : (globalThis as { WebSocket?: SocketClass }).WebSocket)
  const session = new Session(Math.random, { profile, listening, keepAliveMs, canPush: Socket !== undefined })
  const now = steadyClock()
  const shelf = new Shelf(session, now, storage !== undefined)
  const radio = new Radio(() => session.profile)
  const http = new Http(url, options, radio)
  const handles = new Map<Query, Handle>()
  const heldUntil = now() + HELD_MS
  const save = (): string => saveState(session, channel, driver.client)
  const keeper = storage && new Keeper(storage, options.storageKey ?? http.base, save, onError)
  let closed = false
  let syncing: Promise<void> | undefined

  const tell = (): void => {
    session.isHeld &&= now() <= heldUntil
    for (const handle of [...handles.values()]) handle.tell()
  }
  const restore = (text: string): void => {
    const saved = parseState(text, channel)
    shelf.restore(saved)
    driver.client = saved.client
  }
  const loaded = Promise.resolve(keeper?.load(restore)).then(() => {
    if (shelf.loaded()) keeper?.now()
    tell()
  })
  const driver = new Driver(session, http, Socket, now, loaded, () => {
    tell()
    keeper?.soon()
  })
  if (state !== undefined) restore(state)

  function table(name: string, declaration?: TableDeclaration): LocalTable {
    shelf.declare(name, declaration)
    const writer = (deleting: boolean) => (rows: object | object[]) => {
      shelf.write(name, Array.isArray(rows) ? rows : [rows], deleting)
      tell()
      keeper?.now()
      if (session.queries.some(isStarting)) driver.nudge()
      return handle
    }
    const handle: LocalTable = {
      upsert: writer(false),
      delete: writer(true),
      rows() {
        const { rows, schema } = shelf.table(name)
        return rows.rows().map((row) => toRowObject(schema.columns, row))
      },
    }
    return handle
  }

  function watch<R>(
    text: string,
    { params, freshMs = 0, maxRows = DEFAULT_MAX_ROWS, keyed = false }: WatchOptions = {},
  ): LiveQuery<R> {
    check(!closed, 'The client is closed.')
    check(freshMs >= 0 && maxRows >= 0, 'freshMs and maxRows are numbers from 0 up.')
    const buckets = keyed === true ? MAX_BUCKETS : Number(keyed)
    check(
      Number.isInteger(buckets) && buckets >= 0 && buckets <= MAX_BUCKETS,
      `keyed is true, or a number of buckets up to ${MAX_BUCKETS}.`,
    )
    const request = JSON.parse(
      canonicalJson({ [/^[\w-]+$/.test(text) ? 'name' : 'sql']: text, params }),
    ) as QueryRequest
    const query = Object.assign(shelf.take(request, buckets), { freshMs, maxRows })
    const handle = new Handle(query, {
      close() {
        if (!handles.delete(query)) return
        session.queries = session.queries.filter((each) => each !== query)
        if (keeper) shelf.keep(query)
        query.setStatus('closed')
        handle.tell()
        driver.nudge()
      },
      setFreshness(ms) {
        check(ms >= 0, 'freshMs is a number from 0 up.')
        query.freshMs = ms
        driver.nudge()
      },
    })
    handles.set(query, handle)
    session.add(query)
    driver.nudge()
    return handle as LiveQuery as LiveQuery<R>
  }

  function setPaused(isPaused: boolean): void {
    if (session.isPaused === isPaused) return
    session.setPaused(isPaused)
    driver.nudge(isPaused)
    tell()
  }

  return {
    table,
    watch,
    save,
    loaded,
    pipe: (name, params = {}) => runPipe(http, name, params),
    stats: () => ({
      requests: http.requests,
      bytes: http.bytes,
      wakes: radio.wakes,
      joules:
        radio.joules +
        (session.replica.processorCycles * session.profile.processPower) / session.profile.speed,
      pushed: session.receiver.line.path !== undefined,
      operators: new Set(session.queries.flatMap((query) => [...query.operators.values()])).size,
      processorCycles: session.replica.processorCycles,
    }),
    setProfile(name) {
      session.preferences.profile = name
      driver.nudge()
    },
    async pause() {
      setPaused(true)
      await loaded
      await keeper?.now()
    },
    resume: () => setPaused(false),
    syncOnce() {
      syncing ??= new Promise<void>((resolve, reject) => {
        check(!closed, 'The client is closed.')
        session.onSynced = (problem) => (problem ? reject(problem) : resolve())
        session.hurry()
        driver.nudge()
      }).finally(() => {
        syncing = undefined
        tell()
        return keeper?.now()
      })
      return syncing
    },
    async close({ keepLease = storage !== undefined } = {}) {
      if (closed) return
      closed = true
      const stopped = driver.stop(!keepLease)
      session.onSynced?.(new Problem('invalid-request', 'The client is closed.'))
      if (keeper) await loaded.then(() => keeper.close())
      for (const handle of [...handles.values()]) handle.close()
      await stopped
    },
  }
}

function check(holds: unknown, fault: string): void {
  if (!holds) throw new Problem('invalid-request', fault)
}
