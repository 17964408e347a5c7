import { Problem } from '../../problem.ts'
import { type ChannelRef, keyOf } from '../directory.ts'
import type { ChannelKey, Peers } from '../peers.ts'
import { replan } from '../planner/replan.ts'
import type { Clock } from '../platform.ts'
import type { ChannelSettings, RevisedSettings } from '../settings.ts'
import { Recent } from './recent.ts'

export interface Channel extends ChannelRef {
  key: ChannelKey
  settings: RevisedSettings
}

/** Creating, finding, tending and deleting channels. Each of these may be cut short and run again. */
export class Channels {
  readonly #peers: Peers
  readonly #clock: Clock
  readonly #recent: Recent<Channel>

  constructor(peers: Peers, clock: Clock) {
    this.#peers = peers
    this.#clock = clock
    this.#recent = new Recent(clock)
  }

  async list(): Promise<Channel[]> {
    return Promise.all((await this.#peers.directory().list()).map((channel) => this.#withSettings(channel)))
  }

  async get(name: string): Promise<Channel> {
    this.#recent.delete(name)
    return this.recent(name)
  }

  /** The channel as it was at most a few seconds ago. */
  recent(name: string): Promise<Channel> {
    return this.#recent.get(name, async () => this.#withSettings(await this.#peers.directory().get(name)))
  }

  /** Runs `work` on the recent channel, and again if that has since been deleted and made anew. */
  async using<T>(name: string, work: (channel: Channel) => Promise<T>): Promise<T> {
    try {
      return await work(await this.recent(name))
    } catch (error) {
      if (!(error instanceof Problem) || error.code !== 'unknown-channel') throw error
      return work(await this.get(name))
    }
  }

  /** Creates the channel if need be, under `incarnation`. Settings that are not given take their defaults. */
  async put(name: string, incarnation: string, settings: Partial<ChannelSettings>): Promise<Channel> {
    return this.#configure(await this.#peers.directory().ensure(name, incarnation), settings, true)
  }

  async patch(name: string, changes: Partial<ChannelSettings>): Promise<Channel> {
    return this.#configure(await this.#peers.directory().get(name), changes, false)
  }

  async delete(name: string): Promise<void> {
    const channel = await this.#peers.directory().get(name)
    await this.#peers.directory().remove(channel)
    this.#recent.delete(name)
    await this.#erase(keyOf(channel))
  }

  async tend({ key, settings }: Channel): Promise<void> {
    await replan(this.#peers, key, settings, this.#clock.now())
    await this.eraseDoomedStreams(key)
  }

  /** The cron. One channel's failure does not keep the others from their turn. */
  async tendAll(): Promise<void> {
    const directory = this.#peers.directory()
    const errors: unknown[] = []
    for (const key of await directory.doomed()) await this.#erase(key).catch((error) => errors.push(error))
    for (const { name } of await directory.list()) {
      await this.get(name)
        .then((channel) => this.tend(channel))
        .catch((error) => errors.push(error))
    }
    if (errors.length > 0)
      throw new AggregateError(errors, `The cron failed for some channels: ${errors.join('; ')}`)
  }

  async eraseDoomedStreams(key: ChannelKey, all = false): Promise<void> {
    const catalog = this.#peers.catalog(key)
    for (const id of await catalog.doomedStreams(all)) {
      await this.#peers.stream(key, id).destroy()
      await catalog.forgetStream(id)
    }
  }

  /** Tells the Disseminator of a change in the Catalog, and waits until the prefixes have it. */
  async propagate(key: ChannelKey): Promise<void> {
    await this.#peers.disseminator(key).tend(await this.#peers.catalog(key).version())
  }

  async #configure(ref: ChannelRef, changes: Partial<ChannelSettings>, replace: boolean): Promise<Channel> {
    const key = keyOf(ref)
    const settings = await this.#peers.settings(key).write(changes, replace)
    await this.#peers.catalog(key).open()
    await this.#peers.disseminator(key).configure(key, settings)
    return this.#recent.set(ref.name, { ...ref, key, settings })
  }

  async #withSettings(ref: ChannelRef): Promise<Channel> {
    const key = keyOf(ref)
    return { ...ref, key, settings: await this.#peers.settings(key).read() }
  }

  async #erase(key: ChannelKey): Promise<void> {
    await this.#peers.disseminator(key).destroy()
    await this.eraseDoomedStreams(key, true)
    await this.#peers.catalog(key).destroy()
    await this.#peers.settings(key).erase()
    await this.#peers.directory().forget(key)
  }
}
