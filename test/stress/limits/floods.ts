import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { connect } from 'node:net'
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

/** Posts without a token and without end. Gives how many bytes had gone when the server answered or hung up. */
export async function sendUntilStopped(url) {
  const outgoing = request(url, { method: 'POST', agent: false })
  const piece = Buffer.alloc(MIB, ' ')
  const stopped = new Promise((stop) => outgoing.on('response', stop).on('error', stop))
  const sent = () => new Promise((done) => outgoing.write(piece, (error) => setImmediate(done, error)))
  let bytes = 0
  while (!(await Promise.race([stopped, sent()]))) bytes += MIB
  outgoing.destroy()
  return bytes
}

/** Posts a whole body before it reads a byte, as Python's clients do, and gives the answer's status. */
export async function sendBeforeReading(url, body, headers) {
  const { host, hostname, port, pathname } = new URL(url)
  const isChunked = 'transfer-encoding' in headers
  const fields = Object.entries({ host, ...(isChunked ? {} : { 'content-length': body.length }), ...headers })
  const head = `POST ${pathname} HTTP/1.1\r\n${fields.map(([name, value]) => `${name}: ${value}\r\n`).join('')}\r\n`
  const framed = isChunked ? `${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n` : body
  const socket = connect(port, hostname).pause()
  socket.write(head + framed, (error) => error || socket.resume())
  const [answer] = await once(socket, 'data').finally(() => socket.destroy())
  return Number(String(answer).split(' ')[1])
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
