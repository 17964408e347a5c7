import { evictAllDurableObjects, runDurableObjectAlarm } from 'cloudflare:test'
import { env } from 'cloudflare:workers'
import { afterEach, describe, expect, it, vi } from 'vitest'
import { gatewayOf } from '../../workers/http/context.ts'
import { record, until } from '../support/api.ts'
import { at, PORTFOLIO, TRADES, trade } from '../support/market.ts'
import { createChannel } from './harness.ts'

const DEAR = 'SELECT symbol, price FROM trades WHERE price > 10'
const TOTALS = 'SELECT symbol, count(*) AS n FROM trades GROUP BY symbol'

afterEach(() => vi.useRealTimers())

async function channelWith(queries) {
  const channel = await createChannel({}, { trades: { ...TRADES, retentionMs: 60_000 } })
  for (const [name, sql] of Object.entries(queries)) await channel.ok('PUT', `/queries/${name}`, { sql })
  return channel
}

/** Pushes three trades and has retention drop the first two, so that only running state remembers them. */
async function pushAndForget(channel) {
  for (const rows of [[trade(0, 'AAA', 1), trade(1, 'AAA', 1)], [trade(2, 'AAA', 1)]]) {
    await channel.push('trades', rows)
    await channel.cycle()
  }
  const { id } = await gatewayOf(env).peers.catalog(channel.key).stream('trades')
  vi.setSystemTime(Date.now() + 120_000)
  await runDurableObjectAlarm(env.STREAM.getByName(`${channel.key}/${id}`))
  await evictAllDurableObjects()
}

describe('a named query', () => {
  it('is described by its columns and parameters, and can be listed and read', async () => {
    const channel = await channelWith({})
    const sql = 'SELECT symbol, price FROM trades WHERE price > $least'
    const columns = { symbol: 'text', price: 'number' }
    const described = { name: 'Dear', sql, tables: {}, kind: 'events', columns, parameters: ['least'] }
    expect(await channel.ok('PUT', '/queries/Dear', { sql })).toEqual(described)
    expect(await channel.ok('GET', '/queries/dear')).toEqual(described)
    expect(await channel.ok('GET', '/queries')).toEqual({ queries: [described] })
    expect((await channel.refused('GET', '/queries/deer')).detail).toMatch(/mean "Dear"/)
  })

  it('gives each phone the rows for its own parameters, and refuses one that leaves them out', async () => {
    const channel = await channelWith({ some: 'SELECT price FROM trades WHERE symbol IN ($symbols)' })
    const phones = [channel.phone(), channel.phone()]
    const one = await record(phones[0], 'some', { params: { symbols: ['AAA'] } })
    const two = await record(phones[1], 'some', { params: { symbols: ['BBB', 'CCC'] } })
    await channel.push('trades', [trade(0, 'AAA', 1), trade(1, 'BBB', 2), trade(2, 'CCC', 3)])
    await channel.cycle(...phones)
    expect(one.inserted).toEqual([{ price: 1 }])
    expect(two.inserted).toEqual([{ price: 2 }, { price: 3 }])
    await expect(record(phones[0], 'some')).rejects.toThrow(/symbols/)
  })

  it('joins a local table whose rows never leave the phone', async () => {
    const channel = await channelWith({})
    const sql = 'SELECT price * shares AS worth FROM trades JOIN portfolio USING (symbol)'
    await channel.ok('PUT', '/queries/worth', { sql, tables: { portfolio: PORTFOLIO } })
    const phone = channel.phone()
    phone.client.table('portfolio', PORTFOLIO).upsert({ symbol: 'MINE', paid: 1, shares: 3 })
    const log = await record(phone, 'worth')
    await channel.push('trades', [trade(0, 'MINE', 5), trade(1, 'BBB', 2)])
    await channel.cycle(phone)
    expect(log.inserted).toEqual([{ worth: 15 }])
    expect(JSON.stringify(phone.sent)).not.toContain('MINE')
  })

  it('can be read in FROM, by other named queries and by phones', async () => {
    const channel = await channelWith({ dear: DEAR, dearest: 'SELECT max(price) AS top FROM dear' })
    const phone = channel.phone()
    const { query } = await record(phone, 'SELECT top * 2 AS twice FROM dearest')
    await channel.push('trades', [trade(0, 'AAA', 20), trade(1, 'BBB', 30)])
    await channel.cycle(phone)
    expect(query.current.rows).toEqual([{ twice: 60 }])
  })

  it('with a running aggregate counts while nobody listens, and broadcasts nothing', async () => {
    const channel = await channelWith({ totals: TOTALS })
    await pushAndForget(channel)
    expect((await channel.ok('GET', '/cycles')).next).toBe(1)
    const { query } = await record(channel.phone(), 'totals')
    expect(query.current).toMatchObject({ rows: [{ symbol: 'AAA', n: 3 }], since: expect.any(String) })
    const fresh = await record(channel.phone(), 'SELECT sum(price) AS n FROM trades')
    expect(fresh.query.current.rows).not.toEqual([{ n: 3 }])
  })

  it('says that its running aggregate counts from the oldest event that it found', async () => {
    const channel = await channelWith({})
    await channel.push('trades', trade(5, 'AAA', 1))
    await channel.ok('PUT', '/queries/totals', { sql: TOTALS })
    expect((await record(channel.phone(), 'totals')).query.current.since).toBe(at(5))
  })

  it('shares one namespace with the streams', async () => {
    const channel = await channelWith({ dear: DEAR })
    expect((await channel.refused('PUT', '/queries/Trades', { sql: DEAR })).code).toBe('conflict')
    expect((await channel.refused('PUT', '/streams/DEAR', TRADES)).code).toBe('conflict')
  })

  it('is refused for an error in its SQL, with the place and a suggestion, as a phone is', async () => {
    const channel = await channelWith({})
    const sql = 'SELECT symbol\nFROM trades WHERE prise > 1'
    const place = {
      position: 32,
      line: 2,
      column: 19,
      excerpt: `FROM trades WHERE prise > 1\n${' '.repeat(18)}^`,
    }
    expect(await channel.refused('PUT', '/queries/bad', { sql })).toMatchObject({
      ...place,
      status: 400,
      code: 'invalid-sql',
      detail: expect.stringMatching(/mean "price"/),
    })
    expect(await channel.ok('GET', '/queries')).toEqual({ queries: [] })
    await expect(record(channel.phone(), sql)).rejects.toMatchObject({ code: 'invalid-sql', members: place })
  })
})

describe('replacing a named query', () => {
  it('tells its subscribers, and those of queries that read it, of a gap, and goes on with the new one', async () => {
    const channel = await channelWith({ dear: DEAR })
    const phone = channel.phone()
    const logs = [await record(phone, 'dear'), await record(phone, 'SELECT price FROM dear')]
    await channel.ok('PUT', '/queries/dear', { sql: DEAR.replace('10', '100') })
    await channel.cycle()
    await until(() => expect(logs.map(({ gaps }) => gaps.length)).toEqual([1, 1]))
    await channel.push('trades', [trade(0, 'AAA', 20), trade(1, 'AAA', 200)])
    await channel.cycle(phone)
    for (const { inserted } of logs) expect(inserted).toMatchObject([{ price: 200 }])
    expect((await channel.ok('GET', '/plan')).queries).toHaveLength(2)
  })

  it('with another spelling of the same plan keeps its state and its subscribers', async () => {
    const channel = await channelWith({ totals: TOTALS })
    await pushAndForget(channel)
    const phone = channel.phone()
    const log = await record(phone, 'totals')
    await channel.ok('PUT', '/queries/TOTALS', {
      sql: 'select t.symbol, COUNT(*) n from TRADES t group by 1',
    })
    await channel.push('trades', trade(3, 'AAA', 1))
    await channel.cycle(phone)
    expect(log.query.current.rows).toEqual([{ symbol: 'AAA', n: 4 }])
    expect(log.gaps).toEqual([])
  })

  it('keeps the state of the operators that did not change', async () => {
    const channel = await channelWith({ totals: TOTALS })
    await pushAndForget(channel)
    await channel.ok('PUT', '/queries/totals', { sql: `${TOTALS} HAVING count(*) > 1` })
    expect((await record(channel.phone(), 'totals')).query.current.rows).toEqual([{ symbol: 'AAA', n: 3 }])
  })

  it.each([
    ['break a dependant', 'SELECT symbol FROM trades', { code: 'in-use', dependants: ['dearer'] }],
    ['read itself', 'SELECT price FROM dearer', { code: 'invalid-sql' }],
  ])('is refused, and changes nothing, if it would %s', async (_, sql, problem) => {
    const channel = await channelWith({ dear: DEAR, dearer: 'SELECT price FROM dear WHERE price > 50' })
    const before = await channel.ok('GET', '/queries')
    expect(await channel.refused('PUT', '/queries/dear', { sql })).toMatchObject(problem)
    expect(await channel.ok('GET', '/queries')).toEqual(before)
    await evictAllDurableObjects()
    expect(await channel.ok('GET', '/queries')).toEqual(before)
  })
})

describe('deleting a named query', () => {
  it('is refused while another reads it, even with force', async () => {
    const channel = await channelWith({ dear: DEAR, dearer: 'SELECT price FROM dear' })
    const problem = await channel.refused('DELETE', '/queries/dear?force=true')
    expect(problem).toMatchObject({ status: 409, code: 'in-use', dependants: ['dearer'] })
  })

  it('takes force while phones listen, tells them, and removes its running state', async () => {
    const channel = await channelWith({ totals: TOTALS })
    const { query } = await record(channel.phone(), 'totals')
    expect((await channel.refused('DELETE', '/queries/totals')).detail).toMatch(/force=true/)
    await channel.ok('DELETE', '/queries/totals?force=true')
    await channel.cycle()
    await until(() =>
      expect(query.current).toMatchObject({ status: 'error', error: { code: 'unknown-query' } }),
    )
    expect(await channel.ok('GET', '/plan')).toMatchObject({ queries: [], operators: [] })
  })
})
