import { expect, it } from 'vitest'
import { intoCycles } from '../../src/edge/disseminator/rounds.ts'
import { record, until } from '../support/api.ts'
import { simulatedChannel } from '../support/simulated.ts'

const NUMBERS = { columns: { n: 'number' } }

async function twoPrefixes() {
  const channel = await simulatedChannel({ periodMs: 10 }, { slow: NUMBERS, quick: NUMBERS })
  const phone = channel.phone()
  const slow = await record(phone, 'SELECT n FROM slow')
  const quick = await record(phone, 'SELECT n FROM quick')
  await channel.cycle(phone)
  const [slowPrefix] = channel.world.slotsOf('prefix', channel.key)
  return { channel, world: channel.world, phone, slow, quick, slowPrefix }
}

it('a prefix that misses a cycle ships in a later one, and holds nobody up', async () => {
  const { channel, world, phone, slow, quick, slowPrefix } = await twoPrefixes()
  const stuck = Promise.withResolvers()
  world.interfere = ({ slot }) => slot === slowPrefix && stuck.promise
  for (const n of [1, 2]) {
    await channel.push('slow', { n })
    await channel.push('quick', { n })
    await channel.cycle(phone)
  }
  expect(quick.inserted).toEqual([{ n: 1 }, { n: 2 }])
  expect(slow.inserted).toEqual([])

  stuck.resolve(false)
  await until(async () => {
    await channel.cycle(phone)
    expect(slow.inserted).toEqual([{ n: 1 }, { n: 2 }])
  })
})

it('it calls only the prefixes that have new input, and then stops ticking', async () => {
  const { channel, world, phone, slowPrefix } = await twoPrefixes()
  const called = []
  world.interfere = ({ slot }) => void called.push(slot)
  await channel.push('quick', { n: 1 })
  await channel.cycle(phone)
  expect(called.some((slot) => slot.kind === 'prefix')).toBe(true)
  expect(called).not.toContain(slowPrefix)
  expect(called.some((slot) => slot.kind === 'catalog')).toBe(false)
  expect(world.slot('disseminator', channel.key).alarm).toBeUndefined()
})

it("a prefix's lost answer loses nothing and doubles nothing", async () => {
  const { channel, world, phone, slow, slowPrefix } = await twoPrefixes()
  let losses = 3
  world.interfere = ({ slot, when }) => slot === slowPrefix && when === 'after' && losses-- > 0
  await channel.push('slow', { n: 1 })
  await world.tick(channel.key)
  await channel.push('slow', { n: 2 })
  await channel.cycle(phone)
  expect(losses).toBeLessThan(0)
  expect(slow.inserted).toEqual([{ n: 1 }, { n: 2 }])
})

it('a step that changes the plan is the last of its prefix in a cycle', () => {
  const step = (id, marks = false) => ({ step: id, marks, segments: [{ id, bytes: new Uint8Array(1) }] })
  const cycles = intoCycles([[step(1), step(2, true), step(3)], [step(4), step(5)], []])
  expect(cycles.map((segments) => segments.map(({ id }) => id))).toEqual([[1, 2, 4, 5], [3]])
})
