import { evictAllDurableObjects } from 'cloudflare:test'
import { describe, expect, it } from 'vitest'
import { record, typesOver } from '../support/api.ts'
import { createChannel, workerFetch } from './harness.ts'

const types = typesOver(workerFetch)

describe('a type', () => {
  it('widens a table in each channel, whose old rows a phone then reads with nulls', async () => {
    const note = { columns: { id: 'number' } }
    await types.ok('PUT', '/Note', note)
    const notes = { type: 'Note', key: ['id'] }
    const channels = [await createChannel({}, { notes }), await createChannel({}, { notes })]
    for (const channel of channels) await channel.push('notes', { id: 1 })

    await types.ok('PUT', '/Note', { ...note, payload: true })
    await evictAllDurableObjects()
    for (const channel of channels) {
      await channel.push('notes', { id: 2, payload: 'AAH/' })
      const { query } = await record(channel.phone(), 'SELECT id, payload FROM notes ORDER BY id')
      expect(query.current.rows).toEqual([
        { id: 1, payload: null },
        { id: 2, payload: 'AAH/' },
      ])
    }
    expect((await types.refused('DELETE', '/Note')).dependants).toEqual(
      channels.map(({ name }) => `${name}/notes`),
    )
  })

  it('may have any name that a stream may', async () => {
    await types.ok('PUT', '/__proto__', { columns: { a: 'text' } })
    const channel = await createChannel({}, { odd: { type: '__proto__' } })
    await types.ok('PUT', '/__proto__', { columns: { a: 'text', b: 'text' } })
    expect((await channel.ok('GET', '/streams/odd')).columns).toEqual({ a: 'text', b: 'text' })
  })
})
