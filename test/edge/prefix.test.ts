import { expect, it } from 'vitest'
import { LIMITS } from '../../src/limits.ts'
import { record } from '../support/api.ts'
import { at, TRADES, trade } from '../support/market.ts'
import { simulatedChannel } from '../support/simulated.ts'

const evictAll = ({ world }) => {
  for (const slot of world.slots.values()) if (slot.kind !== 'disseminator') slot.evict()
}

it('a query whose state outgrows its bound is stopped alone, and its phone is told why', async () => {
  const channel = await simulatedChannel({}, { hits: { columns: { n: 'number' } } })
  const phone = channel.phone()
  const greedy = await record(phone, 'SELECT n FROM hits WHERE n >= 0 GROUP BY n HAVING count(*) > 1')
  const modest = await record(phone, 'SELECT count(*) FROM hits WHERE n >= 0')
  const size = 90_000
  const batches = Math.ceil(LIMITS.operatorRows / size)
  for (let batch = 0; batch < batches; batch++) {
    await channel.push('hits', `n\n${Array.from({ length: size }, (_, i) => batch * size + i).join('\n')}`)
  }
  await channel.cycle(phone)
  expect(channel.world.slotsOf('prefix', channel.key)).toHaveLength(1)
  expect(greedy.query.current).toMatchObject({
    status: 'error',
    error: {
      code: 'limit-exceeded',
      message: expect.stringContaining(`${LIMITS.operatorRows} rows or groups`),
    },
  })

  evictAll(channel)
  await channel.push('hits', { n: 1 })
  await channel.cycle(phone)
  expect(modest.query.current.rows).toEqual([{ count: batches * size + 1 }])
  expect((await channel.ok('POST', '/replan')).queries).toHaveLength(1)
})

it('a large running aggregate comes back from its snapshot and journal after each eviction', async () => {
  const channel = await simulatedChannel({}, { hits: { columns: { n: 'number' }, retentionMs: 1 } })
  const phone = channel.phone()
  const log = await record(phone, 'SELECT n, count(*) FROM hits GROUP BY n HAVING count(*) > 1')
  await channel.push(
    'hits',
    Array.from({ length: 50 }, (_, n) => ({ n })),
  )
  for (let round = 0; round < 30; round++) {
    await channel.push('hits', [{ n: 3 }, { n: 4 }])
    await channel.cycle(phone)
    channel.world.slotsOf('stream', channel.key)[0].instance.logic.trim()
    evictAll(channel)
  }
  expect(log.query.current.rows).toEqual([
    { n: 3, count: 31 },
    { n: 4, count: 31 },
  ])
})

it('one huge batch goes through a hopping window in steps that stay within bounds', async () => {
  const channel = await simulatedChannel(
    {},
    { trades: TRADES, names: { columns: { symbol: 'text' }, key: ['symbol'] } },
  )
  await channel.push('names', { symbol: 'AAA' })
  const phone = channel.phone()
  const log = await record(
    phone,
    "SELECT window_end, count(*) FROM trades JOIN names USING (symbol) GROUP BY hop('1 minute', '30 minutes')",
  )
  const seconds = 30_000
  expect(seconds * 30).toBeGreaterThan(LIMITS.stepRows)
  await channel.push(
    'trades',
    Array.from({ length: seconds + 1 }, (_, i) => trade(i, 'AAA', 1)),
  )
  await channel.cycle(phone)
  expect(log.inserted).toHaveLength(seconds / 60)
  expect(log.inserted.at(-1)).toEqual({ window_end: at(seconds), count: 1800 })
})

it('a crowd that joins at one step shares one keyframe', async () => {
  const channel = await simulatedChannel({}, { names: { columns: { symbol: 'text' }, key: ['symbol'] } })
  await channel.push('names', { symbol: 'AAA' })
  await record(channel.phone(), 'SELECT * FROM names')
  const calls = []
  channel.world.interfere = ({ method }) => void calls.push(method)
  const logs = await Promise.all(
    Array.from({ length: 10 }, () => record(channel.phone(), 'SELECT * FROM names')),
  )
  expect(logs.map((log) => log.inserted)).toEqual(logs.map(() => [{ symbol: 'AAA' }]))
  expect(calls).toContain('keyframe')
  expect(calls).not.toContain('snapshot')
})

it('a result over tables that reads now() follows the clock with no other input', async () => {
  const channel = await simulatedChannel(
    {},
    { offers: { columns: { id: 'number', ends: 'timestamp' }, key: ['id'] } },
  )
  const { world } = channel
  await channel.push('offers', [
    { id: 1, ends: world.clock.now() + 3_600_000 },
    { id: 2, ends: world.clock.now() + 7_200_000 },
  ])
  const phone = channel.phone()
  const log = await record(phone, 'SELECT id FROM offers WHERE ends > now()')
  channel.horizonMs = 2000
  await channel.cycle(phone)
  expect(log.query.current.rows).toEqual([{ id: 1 }, { id: 2 }])
  world.skewMs += 3_600_000
  await channel.cycle(phone)
  expect(log.changes.at(-1)).toEqual({ op: 'delete', row: { id: 1 } })
  expect(log.query.current.rows).toEqual([{ id: 2 }])
})
