import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { record, typesOver, until } from '../support/api.ts'
import { createChannel, workerFetch } from './harness.ts'

// Names that every JavaScript object has. A computed key, unlike a written `__proto__`, makes a property.

const ODD = ['__proto__', 'constructor', 'toString']

/** Compared as JSON, in which a member that became a prototype is missed. */
const same = (found, expected) => expect(JSON.stringify(found)).toBe(JSON.stringify(expected))
const shows = (log, rows) => until(() => same(log.query.current.rows, rows))
const eventsOf = async (channel, stream) =>
  (await channel.ok('GET', `/streams/${stream}/events`)).events.map(({ row }) => row).reverse()

describe.each(ODD)('%s', (odd) => {
  it('is a column, from a type to JSON and CSV events, SQL, a parameter and a phone', async () => {
    const types = typesOver(workerFetch)
    onTestFinished(() => types.ok('DELETE', `/${odd}`))
    same((await types.ok('PUT', `/${odd}`, { columns: { [odd]: 'text' } })).columns, { [odd]: 'text' })
    const channel = await createChannel({}, { things: { type: odd, columns: { n: 'number' } } })
    same((await channel.ok('GET', '/streams/things')).columns, { [odd]: 'text', n: 'number' })
    const phone = channel.phone()
    const all = await record(phone, 'SELECT * FROM things')
    const picked = await record(phone, `SELECT n AS ${odd} FROM things WHERE ${odd} = $${odd}`, {
      params: { [odd]: 'b' },
    })
    await channel.push('things', [{ [odd]: 'a', n: 1 }, { n: 2 }])
    await channel.push('things', `${odd},n\nb,3\n`, { 'content-type': 'text/csv' })
    await channel.cycle(phone)
    await channel.place('client-ops')
    await channel.push('things', `{"n": 4, "${odd}": "b"}\n`, { 'content-type': 'application/x-ndjson' })
    await channel.cycle(phone)

    const rows = ['a', null, 'b', 'b'].map((text, i) => ({ [odd]: text, n: i + 1 }))
    same(all.inserted, rows)
    same(picked.inserted, [{ [odd]: 3 }, { [odd]: 4 }])
    same(await eventsOf(channel, 'things'), rows)
    const sql = `SELECT n FROM things WHERE n = $${odd}`
    expect((await channel.refused('POST', '/subscriptions', { client: 'some-phone', sql })).detail).toContain(
      odd,
    )
  })

  it('is a local table, its key and a member of JSON, and comes back from saved state', async () => {
    const channel = await createChannel(
      {},
      { facts: { columns: { id: 'text', [odd]: 'json' }, key: ['id'] } },
    )
    const items = new Map()
    const storage = {
      getItem: (key) => items.get(key) ?? null,
      setItem: (key, text) => void items.set(key, text),
    }
    const declared = { columns: { [odd]: 'text' }, key: [odd] }
    const sql = `SELECT facts.${odd} FROM facts JOIN ${odd} ON id = ${odd}.${odd}`
    const named = await channel.ok('PUT', '/queries/mine', { sql, tables: { [odd]: declared } })
    same(named.tables, { [odd]: declared })
    const value = { [odd]: { polluted: true } }
    await channel.push('facts', [{ id: 'a', [odd]: value }, { id: 'b' }])
    await channel.cycle()

    for (const isFirst of [true, false]) {
      const phone = channel.phone({ storage })
      phone.online = isFirst
      const table = phone.client.table(odd, declared)
      if (isFirst) table.upsert({ [odd]: 'a' })
      for (const text of [sql, 'mine']) await shows({ query: phone.client.watch(text) }, [{ [odd]: value }])
      await phone.client.close()
    }
    expect({}.polluted).toBeUndefined()
  })

  it('is a stream, a query, a pipe or a job', async () => {
    const channel = await createChannel({}, { [odd]: { columns: { n: 'number' } } })
    const other = await createChannel({}, { hits: { columns: { n: 'number' } } })
    await channel.ok('PUT', `/jobs/${odd}`, {
      nodes: { copy: { sql: `SELECT n FROM ${odd}`, output: 'copy' } },
    })
    await channel.ok('PUT', `/pipes/${odd}`, {
      operators: { a: { type: 'item', fields: { n: 1 } } },
      output: 'a',
    })
    await other.ok('PUT', `/queries/${odd}`, { sql: 'SELECT n FROM hits' })
    const [one, two] = [channel.phone(), other.phone()]
    const logs = [await record(one, `SELECT n FROM ${odd}`), await record(two, odd)]
    await channel.push(odd, { n: 1 })
    await channel.cycle(one)
    await other.ok('PUT', `/queries/${odd}`, { sql: 'SELECT n FROM hits WHERE n > 0' })
    await other.cycle(two)
    await until(() => expect(logs[1].gaps).toHaveLength(1))
    await other.push('hits', { n: 1 })
    await other.cycle(two)
    for (const { inserted } of logs) same(inserted, [{ n: 1 }])
    same(await eventsOf(channel, 'copy'), [{ n: 1 }])
    same((await channel.ok('GET', `/pipes/${odd}/run`)).items, [{ n: 1 }])
    expect((await other.refused('GET', `/streams/${odd}`)).code).toBe('unknown-stream')
    expect((await channel.refused('GET', `/queries/${odd}`)).code).toBe('unknown-query')
  })

  it("passes through a pipe, a tap and a job's SQL to a webhook's body", async () => {
    const bodies = []
    const fetch = vi.spyOn(globalThis, 'fetch').mockImplementation(async (url, init) => {
      const request = new Request(url, init)
      if (request.url === 'https://app.example/') bodies.push((await request.json()).data)
      return new Response(null, { status: 204 })
    })
    onTestFinished(() => fetch.mockRestore())
    const channel = await createChannel()
    const columns = { [odd]: 'text' }
    const pipe = { operators: { a: { type: 'item', fields: { id: 'one', [odd]: 'x' } } }, output: 'a' }
    await channel.ok('PUT', '/pipes/made', pipe)
    same((await channel.ok('GET', '/pipes/made/run')).items, [{ id: 'one', [odd]: 'x' }])
    expect(await (await channel.request('GET', '/pipes/made/run?format=csv')).text()).toBe(
      `"id","${odd}"\r\n"one","x"\r\n`,
    )
    await channel.ok('PUT', '/jobs/source', {
      nodes: { a: { pipe, everyMs: 60_000, columns, output: 'made' } },
    })
    await until(async () => same(await eventsOf(channel, 'made'), [{ [odd]: 'x' }]))

    await channel.ok('PUT', '/streams/words', { columns })
    await channel.ok('PUT', '/taps/tapped', { columns, streams: 'words', selector: `${odd} <> 'no'` })
    const params = { [odd]: '!' }
    const sql = (from) => `SELECT ${odd} || $${odd} AS ${odd} FROM ${from}`
    await channel.ok('PUT', '/jobs/loud', { nodes: { a: { sql: sql('tapped'), params, output: 'loud' } } })
    await channel.ok('PUT', '/triggers/call', { sql: sql('loud'), params, url: 'https://app.example/' })
    await channel.push('words', [{ [odd]: 'no' }, { [odd]: 'yes' }])
    await channel.cycle()
    await until(() => same(bodies, [{ [odd]: 'yes!!' }]))
  })

  it('is a profile only if the channel has one of that name, and is never dropped in silence', async () => {
    const channel = await createChannel({}, { hits: { columns: { n: 'number' } } })
    const request = { client: 'some-phone', sql: 'SELECT n FROM hits', profile: odd }
    expect((await channel.refused('POST', '/subscriptions', request)).detail).toContain('There is no profile')
    const profile = { bandwidth: 1, tunePower: 1, powerUpEnergy: 1, speed: 1, processPower: 1 }
    const profiles = { [odd]: profile }
    if (odd.startsWith('_')) {
      expect((await channel.refused('PATCH', '', { profiles })).detail).toContain('starting with a letter')
      return
    }
    await channel.ok('PATCH', '', { profiles })
    same((await channel.ok('POST', '/subscriptions', request)).air.profile, profile)
    await channel.push('hits', { n: 1 })
    await channel.cycle()
    expect((await channel.ok('POST', '/replan')).cohorts).toMatchObject([{ profile: odd }])
  })
})
