import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { Webhook } from 'standardwebhooks'
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { startDevServer } from '../../src/cli/dev-server.ts'
import { ROOT, served, until, workplace } from '../cli/support.ts'
import { ADMIN, ORIGIN, record, TestChannel } from '../support/api.ts'

const place = workplace()
const EXAMPLE = join(ROOT, 'examples/spikes')

const SERVICE = `
import { defineElement } from 'ebbcast/element'
import { serveElements } from 'ebbcast/service'

export default serveElements([
  defineElement({
    name: 'number',
    inputs: { in: { columns: { celsius: 'number' } } },
    outputs: { out: { columns: { celsius: 'number', n: 'number' } } },
    init: () => ({ n: 0 }),
    process({ event }, { state, emit }) {
      if (event.celsius > 100) throw new Error('Too hot')
      emit('out', { ...event, n: ++state.n })
    },
  }),
])`

describe("dev, with the example's entry and a service", () => {
  let url: string
  beforeAll(async () => {
    place.write('service.ts', SERVICE)
    place.write('plain.ts', 'export default { fetch: () => new Response() }')
    const entries = '--service FAR=service.ts --service PLAIN=plain.ts --main'.split(' ')
    const args = ['dev', '--port', '0', '--json', '--token', ADMIN, ...entries, join(EXAMPLE, 'worker.ts')]
    url = (await served(place.start(args))).url
  })

  async function home(name) {
    const channel = new TestChannel((address, init) => fetch(address.replace(ORIGIN, url), init), name)
    onTestFinished(() => channel.closePhones())
    await channel.ok('PUT', '', { periodMs: 20 })
    const columns = { at: 'timestamp', sensor: 'text', celsius: 'number' }
    await channel.ok('PUT', '/streams/readings', { columns, time: 'at' })
    return channel
  }
  const readings = (...all) => all.map((celsius) => ({ at: new Date(), sensor: 'oven', celsius }))

  it('runs an element behind the binding after a bundled one, and keeps its state and its errors', async () => {
    const channel = await home('chained')
    const nodes = {
      near: { element: 'spike', args: { degrees: 5 }, inputs: { readings: { streams: 'readings' } } },
      far: { element: 'number', service: 'FAR', inputs: { in: { from: 'near' } }, outputs: { out: 'hot' } },
    }
    await channel.ok('PUT', '/jobs/j', { nodes })
    const hot = await record(channel.phone(), 'SELECT n, celsius FROM hot')
    await channel.push('readings', readings(20, 40, 200))
    await until(() => expect(hot.inserted).toEqual([{ n: 1, celsius: 40 }]))
    await channel.push('readings', readings(20, 60))
    await until(() => expect(hot.inserted.slice(1)).toEqual([{ n: 2, celsius: 60 }]))
    expect((await channel.ok('GET', '/jobs/j')).status.nodes.far).toMatchObject({
      state: 'running',
      failures: [{ event: { celsius: 200 }, message: 'Too hot' }],
    })
  })

  it.each([
    ['NOWHERE', 400, 'This Worker has no service binding "NOWHERE"'],
    ['STREAM', 400, 'This Worker has no service binding "STREAM"'],
    ['FAR', 400, 'The service FAR has no element "spike". It has "number".'],
    ['PLAIN', 503, 'serveElements'],
  ])('says why the service %s cannot run an element', async (service, status, detail) => {
    const channel = await home(service)
    const nodes = { a: { element: 'spike', service, args: { degrees: 5 }, inputs: { readings: {} } } }
    expect(await channel.refused('PUT', '/jobs/j', { nodes })).toMatchObject({
      status,
      detail: expect.stringContaining(detail),
    })
  })

  it("calls a trigger's webhook, signed, for a row that enters its result", async () => {
    const calls = []
    const webhook = createServer(async (request, response) => {
      calls.push([await text(request), request.headers])
      response.end()
    })
    await once(webhook.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => webhook.close().closeAllConnections())

    const channel = await home('triggered')
    const { secret } = await channel.ok('PUT', '/triggers/hot', {
      sql: 'SELECT sensor, celsius FROM readings WHERE celsius > 100',
      url: `http://127.0.0.1:${webhook.address().port}/`,
    })
    await channel.push('readings', readings(20, 200))
    await until(async () => expect((await channel.ok('GET', '/triggers/hot')).status.calls.delivered).toBe(1))
    expect(calls.map((call) => new Webhook(secret).verify(...call))).toMatchObject([
      { channel: 'triggered', trigger: 'hot', data: { sensor: 'oven', celsius: 200 } },
    ])
  })
})

it.each([
  ['no classes', undefined, 'export default {}', "`export * from 'ebbcast/worker'`"],
  ['a throw', 'FAR', "throw new Error('Unwell')\nexport default {}", /start. Uncaught Error: Unwell$/],
  ['a binding that is taken', 'STREAM', 'export default {}', "The binding STREAM is Ebbcast's own"],
])('a dev server is refused for an entry with %s', async (_, binding, source, message) => {
  place.write('entry.ts', source)
  const file = join(place.dir, 'entry.ts')
  const options = binding ? { services: { [binding]: file } } : { main: file }
  await expect(startDevServer(options)).rejects.toThrow(message)
})
