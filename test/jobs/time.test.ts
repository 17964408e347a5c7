import { describe, expect, it } from 'vitest'
import { record } from '../support/api.ts'
import { counting, jobChannel, passing, READINGS, reading } from './support.ts'

const SUMS = "SELECT sum(n) AS n FROM out GROUP BY tumble(interval '10 seconds')"

async function pushApart(channel, ...seconds) {
  for (const n of seconds) {
    await channel.push('readings', reading(n))
    await channel.cycle()
  }
}

describe("an output that goes by its events' own times", () => {
  const own = (output, input) => ({ ...counting(output, input), element: 'own' })

  it.each([
    ['it does not keep time', { a: own('out') }],
    ['it keeps the time of one that does not', { a: own(), b: counting('out', { from: 'a' }) }],
    [
      'the one that does not is further back',
      { a: own(), b: counting(undefined, { from: 'a' }), c: counting('out', { from: 'b' }) },
    ],
  ])('bears as much disorder as its input, where %s', async (_, nodes) => {
    const channel = await jobChannel({ readings: { ...READINGS, latenessMs: 5000 } }, [passing()])
    await channel.job('j', nodes)
    const phone = channel.phone()
    const sums = await record(phone, SUMS)
    await pushApart(channel, 1, 12, 8, 16)
    await channel.cycle(phone)
    expect(sums.inserted).toEqual([{ n: 9 }])
  })
})

describe('a job that is stalled for longer than its streams wait out silence', () => {
  it.each([
    ['its output', { a: counting('out', undefined, { service: 'SERVICE' }) }],
    [
      'those after it',
      {
        a: counting(undefined, undefined, { service: 'SERVICE' }),
        b: counting(undefined, { from: 'a' }),
        c: { sql: 'SELECT at, n FROM b', inputs: { b: { from: 'b' } }, output: 'out' },
      },
    ],
  ])('makes no event late in %s, and silence closes windows again afterwards', async (_, nodes) => {
    const channel = await jobChannel()
    const { world, key } = channel
    await channel.job('j', nodes)
    const phone = channel.phone()
    const sums = await record(phone, SUMS)
    await pushApart(channel, 1)
    world.interfere = ({ slot }) => slot.name === 'SERVICE'
    await pushApart(channel, 2, 11)
    for (const end = world.clock.now() + 900_000; world.clock.now() < end; ) await world.tick(key)

    world.interfere = () => false
    channel.horizonMs = 300_000
    await channel.cycle(phone)
    expect(sums.inserted).toEqual([{ n: 3 }, { n: 11 }])
  })
})
