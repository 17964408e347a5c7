import { delay, SECOND } from '../client/virtual.ts'
import { TestChannel } from '../support/api.ts'

const NDJSON = { 'content-type': 'application/x-ndjson' }

/** An export that is taken amid faults and traffic, and the channel that it is made into later. */
export class Backup {
  /** Every batch that the producer has sent, and how many of them have been acknowledged. */
  batches = []
  acknowledged = 0
  /** The export, with how many batches it must hold. */
  #taken = Promise.withResolvers()

  /** It tries until an export is whole, beside whatever else goes on. */
  async take(channel) {
    const admin = new TestChannel(channel.fetch, channel.name)
    for (; ; await delay(SECOND)) {
      const holds = this.acknowledged
      const text = await (await admin.request('GET', '/export')).text()
      const lines = text.trim().split('\n')
      const { end, problem } = JSON.parse(lines.at(-1))
      if (end && !problem) return this.#taken.resolve({ lines, holds })
    }
  }

  /** Imports it, and sends the new channel whatever was not acknowledged before the export, under the same keys. */
  async restore(channel, insist) {
    const { lines, holds } = await channel.during(this.#taken.promise)
    const copy = new TestChannel((...request) => channel.during(channel.fetch(...request)), 'restored')
    const { import: id } = await (await insist(copy, 'POST', '/import', lines[0], NDJSON)).json()
    for (const line of lines.slice(1)) await insist(copy, 'POST', `/import?import=${id}`, line, NDJSON)
    for (const batch of this.batches.slice(holds)) await insist(copy, ...batch)
    return copy
  }
}
