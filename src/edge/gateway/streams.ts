import { Problem } from '../../problem.ts'
import type { Events, Schema } from '../../schema.ts'
import type { ChannelKey, Peers } from '../peers.ts'
import type { Clock } from '../platform.ts'
import type { StreamDefinition } from '../stream/definition.ts'
import type { Idempotency, Receipt } from '../stream/receipts.ts'
import type { StreamStatus } from '../stream/stream.ts'
import type { Channels } from './channels.ts'
import { isProblem } from './problems.ts'
import { Recent } from './recent.ts'

/** Defining streams and appending to them. The Catalog has the last word on a stream's definition. */
export class Streams {
  readonly #peers: Peers
  readonly #channels: Channels
  readonly #recent: Recent<StreamDefinition>

  constructor(peers: Peers, clock: Clock, channels: Channels) {
    this.#peers = peers
    this.#channels = channels
    this.#recent = new Recent(clock)
  }

  async list(channel: string): Promise<StreamDefinition[]> {
    return this.#peers.catalog((await this.#channels.get(channel)).key).streams()
  }

  async get(channel: string, name: string): Promise<StreamDefinition & StreamStatus> {
    const { key } = await this.#channels.get(channel)
    const stream = await this.#peers.catalog(key).stream(name)
    return { ...stream, ...(await this.#peers.stream(key, stream.id).status()) }
  }

  async put(channel: string, wanted: Omit<StreamDefinition, 'id'>): Promise<StreamDefinition> {
    const { key } = await this.#channels.get(channel)
    const stream = await this.#peers.catalog(key).putStream(wanted)
    await this.#define(key, stream)
    await this.#channels.propagate(key)
    return this.#recent.set(`${key}/${wanted.name.toLowerCase()}`, stream)
  }

  async delete(channel: string, name: string, force: boolean): Promise<void> {
    const { key } = await this.#channels.get(channel)
    await this.#peers.scheduler(key).checkUnpublished(name)
    await this.#peers.catalog(key).deleteStream(name, force)
    this.#recent.delete(`${key}/${name.toLowerCase()}`)
    await this.#channels.propagate(key)
    await this.#channels.eraseDoomedStreams(key)
  }

  /** `read` parses the body here and not in the Stream, so that parsing spreads over isolates. */
  append(
    channel: string,
    name: string,
    read: (schema: Schema) => Events,
    idempotency: Idempotency | undefined,
  ): Promise<Receipt> {
    return this.#channels.using(channel, async ({ key }) => {
      const cacheKey = `${key}/${name.toLowerCase()}`
      const lookUp = (): Promise<StreamDefinition> =>
        this.#recent.get(cacheKey, () => this.#peers.catalog(key).stream(name))
      const append = async ({ id, schema }: StreamDefinition): Promise<Receipt> => {
        const { wake, ...receipt } = await this.#peers.stream(key, id).append(read(schema), idempotency)
        // The events are safe whether or not the wake arrives, and the cron covers one that is lost.
        if (wake) await Promise.allSettled([this.#peers.disseminator(key).wake()])
        return receipt
      }

      const known = await lookUp()
      try {
        return await append(known)
      } catch (error) {
        if (!isProblem(error, 'unknown-stream', 'invalid-batch')) throw error
        // The stream may have been made anew through another isolate, or its creation cut short.
        this.#recent.delete(cacheKey)
        const stream = await lookUp()
        if (error.code === 'unknown-stream') await this.#define(key, stream)
        else if (stream.id === known.id) throw error
        return append(stream)
      }
    })
  }

  /** Creates the stream's object, and erases it again if a deletion got in between, since nothing else would. */
  async #define(key: ChannelKey, stream: StreamDefinition): Promise<void> {
    const object = this.#peers.stream(key, stream.id)
    await object.define(stream)
    try {
      if ((await this.#peers.catalog(key).stream(stream.name)).id === stream.id) return
      throw new Problem('unknown-stream', 'The stream has been deleted.')
    } catch (error) {
      if (isProblem(error, 'unknown-stream', 'unknown-channel')) await object.destroy()
      throw error
    }
  }
}
