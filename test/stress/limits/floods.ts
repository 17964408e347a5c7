import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { Readable } from 'node:stream'
import { json } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import { onTestFinished } from 'vitest'
import { ADMIN } from '../../support/api.ts'

export const MIB = 2 ** 20

/** `start`, and then `piece` for as long as anyone reads. */
export function endless(start, piece) {
  const chunk = Buffer.from(piece.repeat(Math.ceil(65_536 / piece.length)))
  return Readable.from(
    (function* () {
      yield start
      for (;;) yield chunk
    })(),
  )
}

/** Sends so many bytes of a chunked body that never ends, and gives the answer that comes meanwhile. */
export async function sendUnending(method, url, bytes, headers = { authorization: `Bearer ${ADMIN}` }) {
  const outgoing = request(url, { method, headers, agent: false })
  outgoing.write(Buffer.alloc(bytes, ' '))
  const [response] = await once(outgoing, 'response')
  outgoing.on('error', () => undefined)
  return json(response).finally(() => outgoing.destroy())
}

/** Gzip that stands for `mebibytes` of spaces, in a thousandth of that. */
export function gzipBomb(mebibytes) {
  // Members may follow each other, which saves compressing it all.
  return Buffer.concat(Array(mebibytes / 32).fill(gzipSync(Buffer.alloc(32 * MIB, ' '))))
}

/** A server on loopback that answers each path with its handler. Gives its origin. */
export async function serveFeeds(handlers) {
  const server = createServer((incoming, outgoing) =>
    handlers[incoming.url.split('?')[0]](outgoing, incoming),
  )
  onTestFinished(() => void server.close().closeAllConnections())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return `http://127.0.0.1:${server.address().port}`
}
