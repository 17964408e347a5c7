import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { afterAll, beforeAll, onTestFinished } from 'vitest'
import { startDevServer } from '../../../src/cli/dev-server.ts'
import { ADMIN, ORIGIN, TestChannel } from '../../support/api.ts'

/**
 * The real Worker, until the test file ends. It gives a function that makes a channel for one test,
 * with the `network` to reach it over and the `options` to connect with.
 */
export function realEdge() {
  let server = null
  let channels = 0
  beforeAll(async () => {
    server = await startDevServer({ token: ADMIN })
  })
  afterAll(() => server?.close())

  return async (settings, streams) => {
    const channel = new TestChannel(
      (url, init) => fetch(url.replace(ORIGIN, server.url), init),
      `c${channels++}`,
    )
    await channel.ok('PUT', '', { periodMs: 100, ...settings })
    for (const [name, body] of Object.entries(streams)) await channel.ok('PUT', `/streams/${name}`, body)
    const network = await networkTo(new URL(server.url))
    return Object.assign(channel, { network, options: { channel: channel.name, token: ADMIN } })
  }
}

/** A TCP relay that can be cut, which is the same outage to every platform. It keeps what goes up. */
async function networkTo({ hostname, port }) {
  const open = new Set()
  let isUp = true
  const relay = createServer({ noDelay: true }, (near) => {
    if (!isUp) return near.destroy()
    const far = connect({ host: hostname, port, noDelay: true })
    near.on('data', (bytes) => {
      network.sent += bytes.toString('latin1')
    })
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      open.add(from)
      from.on('error', () => undefined).on('close', () => open.delete(from) && to.destroy())
      from.pipe(to)
    }
  })
  await once(relay.listen(0, '127.0.0.1'), 'listening')
  const network = {
    url: `http://127.0.0.1:${relay.address().port}`,
    sent: '',
    cut() {
      isUp = false
      for (const socket of open) socket.destroy()
    },
    mend() {
      isUp = true
    },
  }
  onTestFinished(() => {
    network.cut()
    relay.close()
  })
  return network
}
