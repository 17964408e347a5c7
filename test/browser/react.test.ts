import { expect, it, vi } from 'vitest'
import { realEdge } from '../client/suite/edge.ts'
import { pagesInChromium, servePage } from './chromium.ts'

const newChannel = realEdge()
const open = pagesInChromium()
const site = servePage('test/browser/react-page.ts')

const QUOTES = { columns: { symbol: 'text', price: 'number' }, key: ['symbol'] }
const ALL = { sql: 'SELECT symbol, price FROM quotes ORDER BY symbol' }
const above = (least, freshMs?) => ({
  sql: 'SELECT symbol, price FROM quotes WHERE price > $1 ORDER BY symbol',
  options: { params: [least], freshMs },
})

const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 })

/** An app under StrictMode, on a channel where A costs 1 and B costs 2. */
async function newApp(options = {}) {
  const channel = await newChannel({}, { quotes: QUOTES })
  const quote = (symbol, price) => channel.push('quotes', { symbol, price })
  await quote('A', 1)
  await quote('B', 2)
  const page = await open(site.url)
  const call = (name, ...args) => page.evaluate(([name, args]) => app[name](...args), [name, args])
  const start = (on = channel) => call('start', on.network.url, { ...on.options, ...options })
  await start()
  const watched = () => page.evaluate(() => app.log.watched)
  return {
    page,
    network: channel.network,
    quote,
    call,
    start,
    watched,
    watching: async () => (await watched()).filter(({ isOpen }) => isOpen),
    show: (lists, how?) => call('show', lists, how),
    lists: (id, rows) =>
      until(async () => expect(await page.locator(`#${id} li`).allTextContents()).toEqual(rows)),
    says: (id, status) => page.waitForSelector(`#${id}[data-status=${status}]`, { state: 'attached' }),
  }
}

it('subscribes once under StrictMode, draws only the rows that change, and closes on unmounting', async () => {
  const { page, network, quote, show, lists, watching } = await newApp()
  await show({ all: ALL })
  await lists('all', ['A 1', 'B 2'])
  await page.evaluate(() => app.log.drawn.splice(0))
  await quote('B', 3)
  await lists('all', ['A 1', 'B 3'])
  expect(new Set(await page.evaluate(() => app.log.drawn))).toEqual(new Set(['B']))
  expect(network.sent.match(/POST \S+\/subscriptions/g)).toHaveLength(1)

  await show({})
  expect(await watching()).toEqual([])
})

it('keeps its result and its subscription while the options are equal by value, or only freshMs differs', async () => {
  const { page, show, lists, watched, watching } = await newApp()
  await show({ dear: above(1) })
  await lists('dear', ['B 2'])
  const [before, { length }] = [await page.evaluateHandle(() => app.log.results.dear), await watched()]
  await show({ dear: above(1) })
  await show({ dear: above(1, 30_000) })
  expect(await before.evaluate((result) => result === app.log.results.dear)).toBe(true)
  expect(await watched()).toHaveLength(length)
  expect(await watching()).toMatchObject([{ freshMs: 30_000 }])

  await show({ dear: above(0, 30_000) })
  await lists('dear', ['A 1', 'B 2'])
  expect(await watching()).toMatchObject([{ params: [0], freshMs: 30_000 }])
})

it('shares a query between components, at the freshness of the most demanding', async () => {
  const { page, show, lists, watching } = await newApp()
  await show({ slow: above(1, 60_000) })
  await lists('slow', ['B 2'])
  await show({ slow: above(1, 60_000), fast: above(1, 5000) })
  expect(await page.locator('#fast').textContent()).toBe('B 2')
  expect(await watching()).toMatchObject([{ freshMs: 5000 }])
  await show({ slow: above(1, 60_000) })
  expect(await watching()).toMatchObject([{ freshMs: 60_000 }])
})

it('watches nothing for a render that is never committed, and the screen stays live meanwhile', async () => {
  const { page, quote, show, lists, watched } = await newApp()
  await show({ dear: above(1) })
  await lists('dear', ['B 2'])
  const { length } = await watched()
  await show({ dear: { ...above(0, 60_000), suspends: true } }, { inTransition: true })
  await page.waitForFunction(() => app.log.suspended > 0)
  await quote('B', 5)
  await lists('dear', ['B 5'])
  expect((await watched()).slice(length - 1)).toEqual([{ params: [1], isOpen: true, freshMs: 0 }])
})

it('watches nothing without a query', async () => {
  const { show, lists, says, watched, watching } = await newApp()
  await show({ all: { sql: null } })
  await says('all', 'skipped')
  expect(await watched()).toEqual([])
  await show({ all: ALL })
  await lists('all', ['A 1', 'B 2'])
  await show({ all: { sql: false } })
  await lists('all', [])
  expect(await watching()).toEqual([])
})

it.each(['indexedDb', 'localStorage'])('has rows from %s in its first frame, offline', async (storage) => {
  const { page, network, quote, call, start, show, lists, says } = await newApp({ storage })
  await show({ all: ALL })
  await lists('all', ['A 1', 'B 2'])
  await page.evaluate(() => app.clients[0].pause())
  network.cut()
  await page.reload()
  await start()
  expect(await call('firstFrame', { all: ALL })).toBe('A 1B 2')
  await says('all', 'offline')

  await quote('A', 7)
  network.mend()
  await lists('all', ['A 7', 'B 2'])
})

it("goes over to the provider's new client", async () => {
  const { start, show, lists, watching } = await newApp()
  await show({ all: ALL })
  await lists('all', ['A 1', 'B 2'])
  const other = await newChannel({}, { quotes: QUOTES })
  await other.push('quotes', { symbol: 'Z', price: 9 })
  await start(other)
  await show({ all: ALL })
  await lists('all', ['Z 9'])
  expect(await watching()).toHaveLength(1)
})

it('gives a refused query as its result, and throws without a provider', async () => {
  const { page, show, says } = await newApp()
  await show({ bad: { sql: 'SELECT nothing FROM quotes' }, odd: { ...ALL, options: { keyed: -1 } } })
  await says('bad', 'error')
  const codes = await page.evaluate(() => Object.values(app.log.results).map(({ error }) => error.code))
  expect(codes).toEqual(['invalid-sql', 'invalid-request'])

  await show({ all: ALL }, { provides: false })
  expect(await page.evaluate(() => app.log.errors)).toEqual([expect.stringContaining('EbbcastProvider')])
})
