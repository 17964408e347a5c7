import { Problem } from '../problem.ts'
import type { ChannelKey } from './peers.ts'
import type { Platform } from './platform.ts'
import { Store } from './store.ts'

const MIGRATIONS = [
  [
    'CREATE TABLE channels (name TEXT PRIMARY KEY, incarnation TEXT NOT NULL) WITHOUT ROWID',
    'CREATE TABLE doomed (key TEXT PRIMARY KEY) WITHOUT ROWID',
  ],
]

/** One run of the cron visits them all. */
const MAX_CHANNELS = 1000

export interface ChannelRef {
  name: string
  incarnation: string
}

export function keyOf({ name, incarnation }: ChannelRef): ChannelKey {
  return `${name}/${incarnation}`
}

/** The list of channels, and of deleted ones whose objects still hold storage. */
export class Directory {
  readonly #store: Store

  constructor(platform: Platform) {
    this.#store = new Store(platform.db, MIGRATIONS)
    this.#store.create()
  }

  list(): ChannelRef[] {
    return this.#store.exec<ChannelRef>('SELECT * FROM channels ORDER BY name')
  }

  get(name: string): ChannelRef {
    const channel = this.#store.first<ChannelRef>('SELECT * FROM channels WHERE name = ?', name)
    if (channel) return channel
    throw new Problem(
      'unknown-channel',
      `There is no channel "${name}". Create it with PUT /v1/channels/${name}.`,
    )
  }

  has({ name, incarnation }: ChannelRef): boolean {
    const sql = 'SELECT 1 FROM channels WHERE name = ? AND incarnation = ?'
    return this.#store.first(sql, name, incarnation) !== undefined
  }

  /** `incarnation` is used only if the channel is new. */
  ensure(name: string, incarnation: string): ChannelRef {
    const [{ others }] = this.#store.exec<{ others: number }>(
      'SELECT count(*) AS others FROM channels WHERE name <> ?',
      name,
    )
    if (others >= MAX_CHANNELS) {
      throw new Problem('limit-exceeded', `A deployment may have at most ${MAX_CHANNELS} channels.`)
    }
    this.#store.exec('INSERT OR IGNORE INTO channels VALUES (?, ?)', name, incarnation)
    return this.get(name)
  }

  /** Frees the name at once. The channel stays among the doomed until `forget`. */
  remove(channel: ChannelRef): void {
    this.#store.transaction(() => {
      this.#store.exec(
        'DELETE FROM channels WHERE name = ? AND incarnation = ?',
        channel.name,
        channel.incarnation,
      )
      this.#store.exec('INSERT OR IGNORE INTO doomed VALUES (?)', keyOf(channel))
    })
  }

  doomed(): ChannelKey[] {
    return this.#store.exec<{ key: ChannelKey }>('SELECT key FROM doomed').map((row) => row.key)
  }

  forget(key: ChannelKey): void {
    this.#store.exec('DELETE FROM doomed WHERE key = ?', key)
  }
}
