import { EventEmitter, once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { setImmediate } from 'node:timers/promises'
import { onTestFinished } from 'vitest'
import { rss, stories } from '../../support/feeds.ts'

/** What the edge calls: two feeds that gain a story at each fetch, and a webhook. It emits each path before it answers. */
export class Outside extends EventEmitter {
  titles = { scheduled: [], asked: [] }
  isGrowing = true
  /** The bodies that the webhook got, by call id. */
  calls = new Map()
  #server = createServer((request, response) => this.#answer(request, response))

  static async start() {
    const outside = new Outside()
    await once(outside.#server.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => outside.#server.close().closeAllConnections())
    return outside
  }

  url(path) {
    return `http://127.0.0.1:${this.#server.address().port}/${path}`
  }

  async #answer(request, response) {
    const path = request.url.slice(1)
    const body = await text(request).catch(() => undefined)
    if (body === undefined) return
    const titles = this.titles[path]
    if (!titles) {
      const id = request.headers['webhook-id']
      this.calls.set(id, [...(this.calls.get(id) ?? []), body])
    } else if (this.isGrowing) titles.push(`story ${titles.length}`)
    this.emit(path)
    // So that a kill that waits for this comes before the answer.
    await setImmediate()
    response.end(titles && rss(stories(...titles)))
  }
}
