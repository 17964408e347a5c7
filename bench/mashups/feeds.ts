import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'

const FEED_BYTES = 50_000

function rss(name: string): string {
  let items = ''
  for (let i = 0; items.length < FEED_BYTES; i++) {
    const text = `Synthetic story ${i} of the ${name} feed. `.repeat(24)
    items += `<item><title>${name} ${i}</title><link>https://example.com/${name}/${i}</link><description>${text}</description></item>`
  }
  return `<rss version="2.0"><channel><title>${name}</title>${items}</channel></rss>`
}

export interface Feeds {
  urls: string[]
  requests(): number
  close(): void
}

/** A 50 KB feed on loopback for each delay. They send no validators, so every fetch carries the whole body. */
export async function serveFeeds(delaysMs: number[]): Promise<Feeds> {
  const bodies = new Map(delaysMs.map((ms) => [`/${ms}`, rss(`feed-${ms}`)]))
  let requests = 0
  const server = createServer(({ url = '' }, response) => {
    requests++
    setTimeout(
      () => response.setHeader('content-type', 'application/rss+xml').end(bodies.get(url)),
      Number(url.slice(1)),
    )
  }).listen({ port: 0, host: '127.0.0.1', backlog: 2048 })
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  return {
    urls: [...bodies.keys()].map((path) => `http://127.0.0.1:${port}${path}`),
    requests: () => requests,
    close: () => server.close().closeAllConnections(),
  }
}
