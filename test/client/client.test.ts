import { describe, expect, it } from 'vitest'
import { connect } from '../../src/client/index.ts'
import { record, until } from '../support/api.ts'
import { at, PORTFOLIO, profitsAt, TRADER, TRADES, trade, tradesBetween } from '../support/market.ts'
import { simulatedChannel } from '../support/simulated.ts'

const QUOTES = { columns: { symbol: 'text', price: 'number' }, key: ['symbol'] }
const HOLDINGS = [{ symbol: 'AAA', paid: 101.25, shares: 7013 }]

describe('results', () => {
  it('a table opens with its rows, follows ORDER BY, and keeps the objects of rows that did not change', async () => {
    const channel = await simulatedChannel({}, { quotes: QUOTES })
    await channel.push('quotes', [
      { symbol: 'A', price: 1 },
      { symbol: 'B', price: 2 },
    ])
    const phone = channel.phone()
    const log = await record(phone, 'SELECT symbol FROM quotes ORDER BY price DESC')
    const [b] = log.query.current.rows
    await channel.push('quotes', { symbol: 'A', price: 3 })
    await channel.cycle(phone)
    expect(log.updates.map(({ rows }) => rows.map((row) => row.symbol).join())).toEqual(['B,A', 'A,B'])
    expect(log.query.current.rows[1]).toBe(b)
    expect(log.query.current).toMatchObject({ status: 'live', asOf: expect.stringMatching(/Z$/) })
  })

  it('a stream starts at the moment of subscribing, and keeps its newest rows', async () => {
    const channel = await simulatedChannel({}, { trades: TRADES })
    await record(channel.phone(), 'SELECT price FROM trades')
    await channel.push('trades', trade(0, 'AAA', 0))
    const phone = channel.phone()
    const log = await record(phone, 'SELECT price FROM trades', { maxRows: 2 })
    await channel.push('trades', [trade(1, 'AAA', 1), trade(2, 'AAA', 2), trade(3, 'AAA', 3)])
    await channel.cycle(phone)
    expect(log.inserted).toEqual([{ price: 1 }, { price: 2 }, { price: 3 }])
    expect(log.query.current.rows).toEqual([{ price: 2 }, { price: 3 }])
  })

  it('a listener that comes later is given the rows so far as inserts', async () => {
    const channel = await simulatedChannel({}, { quotes: QUOTES })
    await channel.push('quotes', { symbol: 'A', price: 1 })
    const { query } = await record(channel.phone(), 'SELECT * FROM quotes')
    const updates = []
    query.subscribe((update) => updates.push(update))
    expect(updates).toMatchObject([{ changes: [{ op: 'insert', row: { symbol: 'A', price: 1 } }] }])
  })

  it('bad SQL fails that query alone, with its place', async () => {
    const channel = await simulatedChannel({}, { quotes: QUOTES })
    const { client } = channel.phone()
    const [bad, good] = [client.watch('SELECT prise FROM quotes'), client.watch('SELECT price FROM quotes')]
    await expect(bad.ready()).rejects.toMatchObject({ code: 'invalid-sql', members: { column: 8 } })
    expect((await good.ready()).status).toBe('live')
  })

  it('misuse is refused at once', () => {
    expect(() => connect('example.test', { channel: 'a' })).toThrow('Connect with a URL and a channel')
    const client = connect('http://ebbcast.test', { channel: 'a' })
    expect(() => client.watch('q', { freshMs: -1 })).toThrow('freshMs')
    expect(() => client.table('t', { columns: { a: 'string' } })).toThrow('not one of text, number')
    expect(() => client.table('t', { columns: { a: 'text' }, key: ['b'] })).toThrow('the key "b"')
    expect(() => client.table('t')).toThrow('has not been declared')
  })
})

describe('local tables', () => {
  it('a change shows at once in a query over tables, and no row of the table is ever sent', async () => {
    const channel = await simulatedChannel({}, { quotes: QUOTES })
    await channel.push('quotes', { symbol: 'AAA', price: 102.25 })
    const phone = channel.phone()
    const portfolio = phone.client.table('portfolio', PORTFOLIO).upsert(HOLDINGS)
    phone.client.table('diary', { columns: { entry: 'text' } })
    const { query } = await record(
      phone,
      'SELECT sum((price - paid) * shares) AS gain FROM portfolio JOIN quotes USING (symbol)',
    )
    expect(query.current.rows).toEqual([{ gain: 7013 }])
    portfolio.delete({ symbol: 'AAA' })
    expect(query.current.rows).toEqual([{ gain: null }])
    await phone.client.close()
    const sent = JSON.stringify(phone.sent)
    expect(sent).toContain('shares')
    for (const secret of ['AAA', '101.25', '7013', 'diary']) expect(sent).not.toContain(secret)
  })

  it('one bad row refuses them all, naming the row and the column', () => {
    const table = connect('http://ebbcast.test', { channel: 'a' }).table('portfolio', PORTFOLIO)
    expect(() => table.upsert([...HOLDINGS, { symbol: 'B', paid: '3' }])).toThrow('Row 2, column "paid"')
    expect(() => table.upsert({ paid: 3 })).toThrow('a key needs a value')
    expect(table.rows()).toEqual([])
  })

  it('a query over local tables alone needs no lease and no cycles', async () => {
    const channel = await simulatedChannel()
    const phone = channel.phone()
    const portfolio = phone.client.table('portfolio', PORTFOLIO)
    const { query } = await record(phone, 'SELECT count(*) FROM portfolio')
    portfolio.upsert(HOLDINGS)
    expect(query.current.rows).toEqual([{ count: 1 }])
    await phone.client.close()
    expect(phone.sent).toHaveLength(1)
  })

  it('a named query says which table, column or key the phone lacks', async () => {
    const channel = await simulatedChannel({}, { trades: TRADES })
    await channel.ok('PUT', '/queries/profit', { sql: TRADER, tables: { portfolio: PORTFOLIO } })
    const failure = (declaration?) => {
      const { client } = channel.phone()
      if (declaration) client.table('portfolio', declaration)
      return expect(client.watch('profit').ready()).rejects
    }
    await failure().toThrow('Declare it with client.table()')
    await failure({ columns: { symbol: 'text', paid: 'number' }, key: ['symbol'] }).toThrow(
      'number column "shares"',
    )
    await failure({ ...PORTFOLIO, key: ['symbol', 'paid'] }).toThrow('needs the key symbol')
  })
})

describe('sharing on the phone', () => {
  it('an operator that two queries share runs once, even when one joined later, and outlives either', async () => {
    const channel = await simulatedChannel({ placement: 'client-ops' }, { trades: TRADES })
    const phone = channel.phone()
    phone.client.table('portfolio', PORTFOLIO).upsert(HOLDINGS)
    const trades = tradesBetween(0, 200)
    const first = await record(phone, TRADER)
    await channel.push('trades', trades.slice(0, 20))
    await channel.cycle(phone)
    const alone = phone.client.stats().operators

    const second = await record(
      phone,
      `${TRADER} HAVING window_end > '${at(60)}' OR avg((t.price - p.paid) * p.shares) IS NULL`,
    )
    await channel.push('trades', trades.slice(20, 50))
    await channel.cycle(phone)
    const { phone: ownOperators } = second.query.current.plan
    expect(ownOperators).toBe(alone + 1)
    expect(phone.client.stats().operators).toBe(alone + 2)

    first.query.close()
    await channel.push('trades', trades.slice(50))
    await channel.cycle(phone)
    const expected = [90, 120, 150, 180].flatMap((end) => profitsAt(end, trades, HOLDINGS))
    expect(second.inserted).toEqual(
      expected.map((row) => ({ ...row, profit: expect.closeTo(row.profit, 6) })),
    )
  })
})

describe('leases', () => {
  it('a client renews its lease for all its queries at once, and gives up what it closes', async () => {
    const channel = await simulatedChannel({ leaseMs: 1000 }, { quotes: QUOTES })
    const phone = channel.phone()
    const logs = [
      await record(phone, 'SELECT price FROM quotes'),
      await record(phone, 'SELECT symbol FROM quotes'),
    ]
    const renewals = () =>
      phone.sent.filter(({ method }) => method === 'PUT').map(({ body }) => JSON.parse(body).queries)
    await until(() => expect(renewals().at(-1)).toHaveLength(2))
    logs[0].query.close()
    await until(async () => expect((await channel.ok('GET', '/plan')).queries).toHaveLength(1))
    await phone.client.close()
    expect(await channel.ok('GET', '/subscriptions')).toEqual({ subscriptions: [] })
    expect(logs.map((log) => log.query.current.status)).toEqual(['closed', 'closed'])
  })
})
