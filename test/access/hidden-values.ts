import { expect } from 'vitest'
import {
  decodeEnd,
  decodeKeyframe,
  decodeSelection,
  decodeSteps,
  readCycleHeader,
  readSegment,
} from '../../src/broadcast/decode.ts'
import { Reader } from '../../src/broadcast/reader.ts'
import { ALGORITHMS } from '../../src/placement/algorithms.ts'
import { until } from '../support/api.ts'
import { TRADES, trade } from '../support/market.ts'
import { simulatedChannel } from '../support/simulated.ts'
import { bearer, tokenFor } from '../support/tokens.ts'

/** In hidden rows, hidden columns and their names, and the named queries' own constants. */
export const HIDDEN = /hidden|77777\.5|\b31337\b/i

const STREAMS = {
  trades: { ...TRADES, columns: { ...TRADES.columns, hidden_note: 'text' }, private: true },
  owners: { columns: { symbol: 'text', tier: 'text', hidden_name: 'text' }, key: ['symbol'], private: true },
  quotes: TRADES,
}
const WHERE = "WHERE exchange <> 'hidden-exchange' AND price <> 31337"
export const HOP = "hop(interval '5 seconds', interval '1 minute')"
export const NAMED = {
  filtered: `SELECT time, symbol FROM trades ${WHERE}`,
  latest: `SELECT time, symbol FROM trades ${WHERE} ORDER BY time DESC LIMIT 2`,
  totals: `SELECT symbol, count(hidden_note) AS n FROM trades ${WHERE} GROUP BY symbol`,
  windows: `SELECT symbol, window_end, count(*) AS n FROM trades ${WHERE} GROUP BY symbol, ${HOP}`,
  recent: `SELECT symbol FROM trades ${WHERE} AND time > now() - interval '1 hour'`,
  dearest: `SELECT symbol FROM (SELECT symbol, row_number() OVER (PARTITION BY symbol ORDER BY price DESC) AS r
    FROM trades ${WHERE}) WHERE r = 1`,
  tiers: "SELECT symbol, tier FROM owners WHERE tier <> 'hidden-tier'",
  joined: "SELECT time, symbol, tier FROM quotes JOIN owners USING (symbol) WHERE tier <> 'hidden-tier'",
  owned: 'SELECT symbol FROM quotes WHERE symbol IN (SELECT symbol FROM owners)',
  mixed: `SELECT symbol FROM quotes UNION ALL SELECT symbol FROM trades ${WHERE}`,
}
export const tables = { mine: { columns: { symbol: 'text' }, key: ['symbol'] } }
const REQUESTS = [
  ...Object.keys(NAMED).map((name) => ({ name })),
  { sql: 'SELECT * FROM quotes' },
  { sql: 'SELECT symbol FROM filtered WHERE symbol <> $1', params: ['x'] },
  { sql: `SELECT count(*) AS n FROM filtered GROUP BY ${HOP}` },
  { sql: 'SELECT * FROM filtered JOIN mine USING (symbol)', tables },
  { sql: 'SELECT * FROM quotes JOIN tiers USING (symbol)' },
]

export async function privateChannel(settings) {
  const channel = await simulatedChannel(settings, STREAMS)
  for (const [name, sql] of Object.entries(NAMED)) await channel.ok('PUT', `/queries/${name}`, { sql })
  // These run beside the phones' queries, and see everything.
  const all = 'SELECT * FROM trades'
  await channel.ok('PUT', '/jobs/copy', {
    nodes: { a: { sql: all, output: { stream: 'copy', private: true } } },
  })
  await channel.ok('PUT', '/triggers/call', {
    sql: 'SELECT * FROM owners',
    url: 'https://hooks.example.com/',
  })
  const token = await tokenFor(channel, ['query'])
  const ask = (method, path, body?) => channel.request(method, path, body, bearer(token))
  return { channel, token, ask, incarnation: channel.key.split('/')[1] }
}

function contentsOf(segment) {
  const { kind, payload } = segment
  if (kind === 'rows' || kind === 'run') return decodeSteps(segment)
  if (kind === 'end') return decodeEnd(payload).message
  return payload.length > 0 ? [...decodeKeyframe(payload).flows.values()] : kind
}

/** Reads all that a phone can ask for, while each algorithm in turn moves the cuts. */
export async function expectNothingHidden(organization, { triesEveryId = false } = {}) {
  const { channel, token, ask, incarnation } = await privateChannel({ organization })
  const seen = { plans: [], keyframes: [], cycles: [], selections: [], frames: [], refusals: [] }
  const bytesOf = async (path) => {
    const response = await ask('GET', path)
    if (response.ok) return new Uint8Array(await response.arrayBuffer())
    seen.refusals.push(await response.json())
  }
  const airs = []
  for (const request of REQUESTS) {
    const answer = await (await ask('POST', '/subscriptions', { client: 'some-phone', ...request })).json()
    expect(answer.air, answer.detail).toBeDefined()
    seen.plans.push(answer.plan)
    airs.push(answer.air)
  }
  // Ids are given out in turn, so these are all that there are, those of jobs included.
  const ids = Array.from({ length: Math.max(...airs.map(({ query }) => query)) + 10 }, (_, id) => id)
  const socket = new channel.Socket(`ws://ebbcast.test${channel.base}/push/${incarnation}?segments=${ids}`, [
    `token.${token}`,
  ])
  socket.onmessage = socket.onclose = () => undefined
  await until(() => expect(socket.isOpen).toBe(true))

  const cuts = new Set()
  for (const [round, placement] of [...ALGORITHMS, 'bose-vlook-2', 'client-ops'].entries()) {
    const symbol = `SHOWN${round}`
    await channel.push('owners', [
      { symbol, tier: 'gold', hidden_name: 'hidden-name' },
      { symbol: `hidden-${round}`, tier: 'hidden-tier' },
    ])
    await channel.push('quotes', trade(round * 20, symbol, 1))
    await channel.push('trades', [
      { ...trade(round * 20, symbol, 77_777.5, 'hidden-too'), hidden_note: 'hidden-note' },
      trade(round * 20 + 1, 'hidden-symbol', 1, 'hidden-exchange'),
    ])
    await channel.cycle()
    const { queries } = await channel.place(placement)
    cuts.add(JSON.stringify(queries.map(({ cut }) => cut)))
    await channel.cycle()
    for (const { prefix, query } of airs) {
      const bytes = await bytesOf(`/keyframes/${incarnation}/${prefix}/${query}`)
      seen.keyframes.push(contentsOf(readSegment(new Reader(bytes))))
    }
  }

  seen.plans.push(
    await (await ask('PUT', '/subscriptions/other-phone', { queries: ids.slice(0, 60) })).json(),
  )
  if (triesEveryId) {
    for (const { name } of channel.world.slotsOf('prefix', channel.key)) {
      for (const id of ids) {
        const bytes = await bytesOf(`/keyframes/${incarnation}/${name.split('/').at(-1)}/${id}`)
        if (bytes) seen.keyframes.push(contentsOf(readSegment(new Reader(bytes))))
      }
    }
  }
  await channel.ok('DELETE', '/queries/totals?force=true')
  await channel.cycle()
  const { next } = await channel.ok('GET', '/cycles')
  for (let number = 1; number < next; number++) {
    const reader = new Reader(await bytesOf(`/cycles/${incarnation}/${number}`))
    for (const _ of readCycleHeader(reader).ids) seen.cycles.push(contentsOf(readSegment(reader)))
    const { segments } = decodeSelection(await bytesOf(`/cycles/${incarnation}/${number}?segments=${ids}`))
    seen.selections.push(segments.map(contentsOf))
  }
  seen.frames = socket.frames.map((frame) => decodeSelection(frame).segments.map(contentsOf))

  expect(cuts.size).toBeGreaterThan(1)
  for (const way of ['keyframes', 'cycles', 'selections', 'frames'])
    expect(JSON.stringify(seen[way]), way).toMatch(/SHOWN\d","gold/)
  for (const [way, all] of Object.entries(seen))
    expect(
      JSON.stringify(all).match(new RegExp(`.{0,200}(${HIDDEN.source}).{0,80}`, 'i'))?.[0],
      way,
    ).toBeUndefined()
}
