import { createScheduledController, runDurableObjectAlarm, runInDurableObject } from 'cloudflare:test'
import { env, exports } from 'cloudflare:workers'
import { onTestFinished, vi } from 'vitest'
import worker from '../../workers/index.ts'
import { TestChannel } from '../support/api.ts'

/** So long that no alarm comes by itself during a test. */
const MANUAL_PERIOD_MS = 86_400_000

export const workerFetch = (url, init) => exports.default.fetch(url, init)

export const runCron = () => worker.scheduled(createScheduledController({ cron: '* * * * *' }), env)

/** The objects share this isolate, and so its `Date`. Their alarms go by the real clock. */
export const skip = (ms) => vi.setSystemTime(Date.now() + ms)

export const alarmOf = (stub) => runInDurableObject(stub, (_, { storage }) => storage.getAlarm())

let channels = 0

class WorkerChannel extends TestChannel {
  get disseminator() {
    return env.DISSEMINATOR.getByName(this.key)
  }

  /** Runs the Disseminator's alarm until it has no more to do, then waits for the phones. */
  async cycle(...phones) {
    for (let more = true; more; ) {
      await runDurableObjectAlarm(this.disseminator)
      more = await runInDurableObject(this.disseminator, async (_, { storage }) => {
        const due = await storage.getAlarm()
        return due !== null && due <= Date.now() + MANUAL_PERIOD_MS
      })
    }
    await this.caughtUp(...phones)
  }
}

/** A new channel in the real Worker. Unless `periodMs` is given, its clock ticks only in `cycle`. */
export async function createChannel(settings = {}, streams = {}) {
  const channel = new WorkerChannel(workerFetch, `channel-${++channels}`)
  const { incarnation } = await channel.ok('PUT', '', { periodMs: MANUAL_PERIOD_MS, ...settings })
  Object.assign(channel, { incarnation, key: `${channel.name}/${incarnation}` })
  for (const [name, body] of Object.entries(streams)) await channel.ok('PUT', `/streams/${name}`, body)
  onTestFinished(async () => {
    await channel.closePhones()
    await channel.request('DELETE', '')
  })
  return channel
}

/** How many tables an object has in its storage, Cloudflare's own aside. */
export function tablesIn(stub) {
  const sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_*'"
  return runInDurableObject(stub, (_, { storage }) => storage.sql.exec(sql).toArray().length)
}
