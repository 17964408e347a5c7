import { printTable, rounded } from '../benchmark.ts'
import { median, range, timed } from '../dataflow/measures.ts'
import { Channel } from './channel.ts'
import { inLanes, json, parsed, send } from './http.ts'
import type { Rig } from './rig.ts'
import { TICKS, type Tick, ticks } from './ticks.ts'
import { BATCH_EVENTS, checkTotals, ingest, PRODUCERS, TOTALS, type Total } from './totals.ts'
import { pushedQuery } from './waiting.ts'

/** A round's last events wait for a tick, which a longer period would make much of its time. */
const PERIOD_MS = 50

/** Events a second from HTTP to a phone's result, over an object that only parses and stores them. */
export async function ingestVsBare(rig: Rig, quick: boolean): Promise<number> {
  const [rounds, batches] = quick ? [5, 80] : [11, 300]
  const events = batches * BATCH_EVENTS
  const bodies = range(batches).map((i) => json(ticks(i * BATCH_EVENTS, BATCH_EVENTS)))
  const times: { ours: number; bare: number }[] = []
  for (const round of range(rounds + 1)) {
    await using channel = await Channel.create(rig, PERIOD_MS, { ticks: TICKS })
    const phone = channel.phone({ listening: 'pushed' })
    const query = await pushedQuery<Total>(phone, TOTALS)
    const url = `${rig.peersUrl}/bare/${round}`
    const store = (part: Buffer[]): Promise<number> =>
      timed(() => inLanes(part, PRODUCERS, (body) => send('POST', url, body)))
    await send('GET', url)
    // Half before and half after, so that a change in the machine's load falls on both alike.
    const before = await store(bodies.slice(0, batches / 2))
    const ours = await timed(() => ingest(channel, query, bodies, events))
    const bare = before + (await store(bodies.slice(batches / 2)))
    checkTotals(query, (await parsed<Tick[][]>(send('GET', url))).flat())
    await phone.close()
    // The first round warms both.
    if (round > 0) times.push({ ours, bare })
  }
  printTable(
    `Ingest: events a second, for ${events} ticks in JSON batches of ${BATCH_EVENTS}`,
    times.map(({ ours, bare }, i) => ({
      round: i + 1,
      'to a phone': Math.round((1000 * events) / ours),
      'bare object': Math.round((1000 * events) / bare),
      ratio: rounded(bare / ours, 2),
    })),
  )
  return median(times.map(({ ours, bare }) => bare / ours))
}
