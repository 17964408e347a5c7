import { expect, it } from 'vitest'
import { PORTFOLIO } from '../support/market.ts'
import {
  delay,
  HITS,
  HOUR,
  MINUTE,
  memoryStorage,
  numbersOf,
  QUOTES,
  repeat,
  SECOND,
  unreachable,
  virtualChannel,
} from './virtual.ts'

const ALL = 'SELECT n FROM hits'
const GAINS = 'SELECT symbol, price - paid AS gain FROM quotes JOIN portfolio USING (symbol) ORDER BY symbol'

const holding = (symbol, paid = 1) => ({ symbol, paid, shares: 2 })

/** A channel, and the storage of an app that has been run on it and closed. */
async function usedBefore() {
  const channel = await virtualChannel({}, { hits: HITS, quotes: QUOTES })
  const storage = memoryStorage()
  const phone = channel.phone({ storage })
  phone.client.table('portfolio', PORTFOLIO).upsert([holding('A'), holding('B')])
  const queries = [phone.watch(ALL), phone.watch(GAINS)]
  await channel.pass(SECOND)
  await channel.push('hits', { n: 1 })
  await channel.push(
    'quotes',
    ['A', 'B', 'C'].map((symbol) => ({ symbol, price: 10 })),
  )
  await channel.pass(2 * SECOND)
  const shown = queries.map(({ current }) => current)
  await channel.during(phone.client.close())
  return { channel, storage, shown }
}

it('rows show as soon as storage is read, with their time and status, and go on from there', async () => {
  const { channel, storage, shown } = await usedBefore()
  await channel.push('hits', { n: 2 })
  await channel.pass(10 * MINUTE)
  const phone = channel.phone({ storage, network: unreachable })
  const early = phone.watch(ALL)
  await phone.client.loaded
  for (const [i, query] of [early, phone.watch(GAINS)].entries())
    expect(query.updates).toMatchObject([{ rows: shown[i].rows, asOf: shown[i].asOf, status: 'connecting' }])
  await channel.pass(SECOND)
  expect(early.current).toMatchObject({ rows: [{ n: 1 }], asOf: shown[0].asOf, status: 'offline' })

  phone.network = undefined
  await channel.pass(5 * SECOND)
  expect([numbersOf(early), early.current.status, early.gaps]).toEqual([[1, 2], 'live', []])
  expect(Date.parse(early.current.asOf)).toBeGreaterThan(channel.now() - 5 * SECOND)
  expect(new Set(phone.take())).toEqual(new Set(['cycles', 'lease']))
})

it('an app that is killed goes on from what was stored, with no row lost or doubled', async () => {
  const { channel, storage } = await usedBefore()
  const writes = []
  channel.phone({ storage: { ...storage, setItem: (...item) => writes.push(item) } }).watch(ALL)
  await repeat(channel, 12, SECOND, (n) => channel.push('hits', { n: n + 1 }))
  expect(writes).toHaveLength(2)
  for (const item of writes) {
    const query = channel.phone({ storage: memoryStorage(new Map([item])) }).watch(ALL)
    await channel.pass(SECOND)
    expect(numbersOf(query)).toEqual(Array.from({ length: 13 }, (_, i) => i + 1))
  }
})

it('what is written before storage has been read comes on top of what was stored', async () => {
  const { channel, storage } = await usedBefore()
  const slow = { ...storage, getItem: (key) => delay(MINUTE).then(() => storage.getItem(key)) }
  const before = [...storage.items]
  const phone = channel.phone({ storage: slow })
  phone.client.table('portfolio', PORTFOLIO).upsert(holding('C', 4)).delete({ symbol: 'A' })
  const query = phone.watch(GAINS)
  await channel.pass(MINUTE - 1)
  expect([[...storage.items], phone.sent]).toEqual([before, []])
  await channel.pass(2)
  expect(query.updates[0].rows).toEqual([
    { symbol: 'B', gain: 9 },
    { symbol: 'C', gain: 6 },
  ])
  const { client } = channel.phone({ storage })
  await client.loaded
  expect(client.table('portfolio').rows()).toEqual(expect.arrayContaining([holding('B'), holding('C', 4)]))
})

it.each(['before', 'after'])(
  'a table declared anew %s loading keeps its rows, and its queries start again',
  async (when) => {
    const { channel, storage } = await usedBefore()
    const phone = channel.phone({ storage })
    if (when === 'after') await phone.client.loaded
    const table = phone.client.table('portfolio', {
      columns: { note: 'text', paid: 'number', symbol: 'text' },
      key: ['symbol'],
    })
    const [hits, gains] = [phone.watch(ALL), phone.watch(GAINS)]
    await channel.pass(SECOND)
    table.upsert({ symbol: 'C', paid: 3, note: 'new' })
    expect(table.rows()).toContainEqual({ note: null, paid: 1, symbol: 'A' })
    expect(gains.current.rows.map(({ gain }) => gain)).toEqual([9, 9, 7])
    expect([hits.gaps, gains.gaps]).toEqual([[], ['The local table "portfolio" was declared anew.']])
    expect(() => phone.client.table('portfolio', PORTFOLIO)).toThrow('already declared')
  },
)

it.each([
  ['cut short', (text) => text.slice(0, -9)],
  ['of a newer format', (text) => text.replace('"format":1', '"format":2')],
  ["another channel's", (text) => text.replace('"simulated"', '"other"')],
  ['without its queries', (text) => JSON.stringify({ ...JSON.parse(text), queries: 7 })],
  [
    'not fit for a new declaration',
    (text) => text.replaceAll('"paid":"number"', '"paid":"boolean"').replaceAll('",1,2]', '",true,2]'),
  ],
])('a state that is %s is reported and left as it is, and the app works without it', async (_, change) => {
  const { channel, storage } = await usedBefore()
  const [[key, text]] = storage.items
  storage.items.set(key, change(text))
  const phone = channel.phone({ storage })
  phone.client.table('portfolio', PORTFOLIO).upsert(holding('C'))
  const query = phone.watch(GAINS)
  await channel.pass(MINUTE)
  expect(query.current).toMatchObject({ status: 'live', rows: [{ symbol: 'C', gain: 9 }] })
  await channel.during(phone.client.close())
  expect([phone.errors.length, [...storage.items]]).toEqual([1, [[key, change(text)]]])
})

it('storage that cannot be read is never written', async () => {
  const { channel, storage } = await usedBefore()
  const before = [...storage.items]
  const phone = channel.phone({ storage: { ...storage, getItem: () => Promise.reject('Locked') } })
  const query = phone.watch(ALL)
  await channel.pass(MINUTE)
  await channel.during(phone.client.pause())
  expect([query.updates[0].status, phone.errors, [...storage.items]]).toEqual(['live', ['Locked'], before])
})

it('a write that fails is reported, and made again though nothing else happens', async () => {
  const { channel, storage } = await usedBefore()
  let failures = 2
  const setItem = (...item) => (failures-- > 0 ? Promise.reject('Full') : storage.setItem(...item))
  const phone = channel.phone({ storage: { ...storage, setItem } })
  await phone.client.loaded
  phone.client.table('portfolio').upsert(holding('NEW'))
  await channel.pass(MINUTE)
  expect([phone.errors, [...storage.items.values()]]).toEqual([
    ['Full', 'Full'],
    [expect.stringContaining('NEW')],
  ])
})

it('writes never overlap, and the last has all that was written meanwhile', async () => {
  const { channel, storage } = await usedBefore()
  const begun = []
  const setItem = (...item) => delay(begun.push(channel.now()) && SECOND).then(() => storage.setItem(...item))
  const { client } = channel.phone({ storage: { ...storage, setItem } })
  await client.loaded
  await repeat(channel, 15, 100, (n) => client.table('portfolio').upsert(holding(`NEW${n}`)))
  await channel.during(client.close())
  expect(begun.map((at) => at - begun[0])).toEqual([0, SECOND, 2 * SECOND])
  expect([...storage.items.values()]).toEqual([expect.stringContaining('NEW15')])
})

it('a stored query that is not watched again leaves the lease, and later shows its rows and a gap', async () => {
  const { channel, storage } = await usedBefore()
  const phone = channel.phone({ storage })
  phone.watch(GAINS)
  await channel.pass(HOUR / 10)
  expect((await channel.ok('GET', '/plan')).queries).toHaveLength(1)
  await channel.push('hits', { n: 2 })
  const query = phone.watch(ALL)
  expect(numbersOf(query)).toEqual([1])
  await channel.pass(5 * SECOND)
  expect([query.current.status, query.gaps]).toEqual(['live', [expect.stringContaining('not on the air')]])
})
