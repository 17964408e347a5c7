import { expect, it } from 'vitest'
import { clock } from '../../src/clock.ts'
import { Batches } from '../../src/edge/gateway/batches.ts'

it('large items go in calls of about a megabyte, and are refused once 16 wait', async () => {
  const batches = new Batches(clock)
  const sizes = []
  const send = async (items) => {
    sizes.push(JSON.stringify(items).length)
    return items.map((item) => ({ status: 'fulfilled', value: item.length }))
  }
  const outcomes = await Promise.allSettled(
    Array.from({ length: 100 }, () => batches.run('key', 'x'.repeat(200_000), send, () => undefined)),
  )
  expect(Math.max(...sizes)).toBeLessThan(1_300_000)
  expect(outcomes.map(({ value, reason }) => value ?? reason.code)).toEqual([
    ...Array(80).fill(200_000),
    ...Array(20).fill('overloaded'),
  ])
})
