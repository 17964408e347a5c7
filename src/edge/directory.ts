import { Problem } from '../problem.ts'
import type { ChannelKey } from './peers.ts'
import type { Platform } from './platform.ts'
import { Store } from './store.ts'
import type { Format } from './types/format.ts'
import type { TypeDefinition } from './types/hierarchy.ts'
import { type Dependant, type DescribedType, Registry, TYPES_TABLE } from './types/registry.ts'

const MIGRATIONS = [
  [
    'CREATE TABLE channels (name TEXT PRIMARY KEY, incarnation TEXT NOT NULL) WITHOUT ROWID',
    'CREATE TABLE doomed (key TEXT PRIMARY KEY) WITHOUT ROWID',
    TYPES_TABLE,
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

/** The list of channels, the deleted ones whose objects still hold storage, and the types that they share. */
export class Directory {
  readonly #store: Store
  readonly #registry: Registry

  constructor(platform: Platform) {
    this.#store = new Store(platform.db, MIGRATIONS)
    this.#store.create()
    this.#registry = new Registry(this.#store)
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

  types(): DescribedType[] {
    return this.#registry.list()
  }

  type(name: string): DescribedType {
    return this.#registry.get(name)
  }

  /** By each name as it is given here. An unknown one is refused. */
  formats(names: string[]): Record<string, Format> {
    return Object.fromEntries(names.map((name) => [name, this.#registry.get(name).format]))
  }

  /** Leaves out the names that are unknown. */
  findFormats(names: string[]): Record<string, Format> {
    return this.formats(names.filter((name) => this.#registry.has(name)))
  }

  typeFamily(name: string): Record<string, Format> {
    return this.#registry.family(name)
  }

  previewType(type: TypeDefinition): Record<string, Format> {
    return this.#registry.preview(type)
  }

  putType(type: TypeDefinition, streams: Dependant[]): DescribedType {
    return this.#registry.put(type, streams)
  }

  deleteType(name: string, streams: Dependant[]): void {
    this.#registry.delete(name, streams)
  }
}
