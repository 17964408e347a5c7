// The product. With COUNTED it also counts all that Cloudflare bills, in the one isolate that workerd gives it.
import { env } from 'cloudflare:workers'
import * as real from '../../workers/index.ts'

declare function gc(): void

const counts: Record<string, number> = {}

function count(name: string, by = 1): void {
  counts[name] = (counts[name] ?? 0) + by
}

/** An alarm that is set is billed as a row. */
function countRows(name: string, storage: DurableObjectStorage): void {
  const { sql } = storage
  const [exec, setAlarm] = [sql.exec.bind(sql), storage.setAlarm.bind(storage)]
  Object.assign(sql, {
    exec(...args: Parameters<SqlStorage['exec']>) {
      const cursor = exec(...args)
      const rows = cursor.toArray()
      count(`rows ${name}`, cursor.rowsWritten)
      return { toArray: () => rows }
    },
  })
  storage.setAlarm = (at) => {
    count(`rows ${name}`)
    return setAlarm(at)
  }
}

type Handlers = Record<string, ((...args: unknown[]) => unknown) | undefined>

function counted(name: string, Real: new (ctx: DurableObjectState, env: never) => object): unknown {
  if (!(env as { COUNTED?: boolean }).COUNTED) return Real
  class Counted extends Real {
    constructor(ctx: DurableObjectState, env: never) {
      countRows(name, ctx.storage)
      super(ctx, env)
    }
  }
  for (const entry of ['call', 'fetch', 'alarm', 'webSocketMessage']) {
    const handler = (Real.prototype as Handlers)[entry]
    if (!handler) continue
    ;(Counted.prototype as Handlers)[entry] = function (...args) {
      count(`calls ${name}.${entry === 'call' ? args[0] : entry}`)
      return handler.apply(this, args)
    }
  }
  return Counted
}

export const Catalog = counted('Catalog', real.Catalog)
export const Courier = counted('Courier', real.Courier)
export const Directory = counted('Directory', real.Directory)
export const Disseminator = counted('Disseminator', real.Disseminator)
export const Feed = counted('Feed', real.Feed)
export const Mashup = counted('Mashup', real.Mashup)
export const Prefix = counted('Prefix', real.Prefix)
export const Relay = counted('Relay', real.Relay)
export const Scheduler = counted('Scheduler', real.Scheduler)
export const Settings = counted('Settings', real.Settings)
export const Stream = counted('Stream', real.Stream)

export default {
  async fetch(request, env, context) {
    const probe = /\/probe\/(\w+)$/.exec(request.url)?.[1]
    if (!probe) {
      count('requests')
      return real.default.fetch(request, env, context)
    }
    if (probe === 'gc') gc()
    if (probe === 'cron') await real.default.scheduled({} as ScheduledController, env, context)
    return Response.json(counts)
  },
} satisfies Partial<typeof real.default>
