import { expect, it } from 'vitest'
import { record } from '../support/api.ts'
import { limit } from '../support/limits.ts'
import { TRADES, trade } from '../support/market.ts'
import { simulatedChannel } from '../support/simulated.ts'

// With small limits. test/stress/costly.test.ts has the real ones, under a cap on memory.

const trades = (count, seconds = () => 0) =>
  Array.from({ length: count }, (_, i) => trade(seconds(i), `S${i}`, i))
const stopped = (words) => ({ code: 'limit-exceeded', message: expect.stringContaining(words) })

it('stops a costly filter, and not the others that ran with it as one index', async () => {
  limit({ operatorWork: 100_000 })
  const channel = await simulatedChannel({}, { trades: TRADES })
  const phone = channel.phone()
  const watch = (price, width) =>
    record(phone, `SELECT symbol FROM trades WHERE price > ${price} AND length(lpad(symbol, ${width})) > 1`)
  const others = await Promise.all([96, 97, 98].map((price) => watch(price, 5)))
  const costly = await watch(2, 5000)
  expect((await channel.ok('GET', '/status')).prefixes).toBe(1)
  await channel.push('trades', trades(100))
  await channel.cycle(phone)
  expect(costly.query.current.error).toMatchObject(stopped('100000 units of work'))
  expect(others.map(({ inserted }) => inserted.length)).toEqual([3, 2, 1])
})

it('stops the query that holds most once a Prefix holds too many bytes', async () => {
  limit({ prefixBytes: 9_000_000 })
  const channel = await simulatedChannel({}, { trades: TRADES })
  const phone = channel.phone()
  const from = 'FROM (SELECT * FROM trades WHERE price >= 0) t'
  const watch = (width) => record(phone, `SELECT count(DISTINCT lpad(symbol, ${width})) AS n ${from}`)
  const [smaller, larger] = [await watch(4500), await watch(6000)]
  await channel.push('trades', trades(1000))
  await channel.cycle(phone)
  expect(larger.query.current.error).toMatchObject(stopped('9000000 bytes, and this one held most'))
  expect(smaller.query.current.rows).toEqual([{ n: 1000 }])
})

it('stops a hopping window before it closes more than a step can take', async () => {
  limit({ operatorWork: 20_000 })
  const channel = await simulatedChannel({}, { trades: TRADES })
  const phone = channel.phone()
  const watch = (size) =>
    record(
      phone,
      `SELECT count(*) AS n FROM trades GROUP BY hop(interval '1 second', interval '${size} seconds')`,
    )
  const [short, long] = [await watch(2), await watch(500)]
  await channel.push(
    'trades',
    trades(200, (i) => i),
  )
  await channel.cycle(phone)
  await channel.push('trades', trade(1000, 'S', 1))
  await channel.cycle(phone)
  expect(long.query.current.error).toMatchObject(stopped('units of work'))
  expect(short.inserted).toHaveLength(201)
})
