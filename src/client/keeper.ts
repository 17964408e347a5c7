import type { Storage } from './types.ts'

/** What the broadcast changes is saved at most this often. It can be fetched again, which a local table cannot. */
const SAVE_EVERY_MS = 5000

/** Writes a client's state to its storage, one write at a time, and none before it has been read. */
export class Keeper {
  readonly #storage: Storage
  readonly #key: string
  readonly #state: () => string
  readonly #onError: (error: unknown) => void
  #isOpen = false
  #timer: ReturnType<typeof setTimeout> | undefined
  #written: string | undefined
  #queued: Promise<void> | undefined
  #writing: Promise<void> = Promise.resolve()

  constructor(storage: Storage, key: string, state: () => string, onError: (error: unknown) => void) {
    this.#storage = storage
    this.#key = key
    this.#state = state
    this.#onError = onError
  }

  /** If reading or `use` fails, nothing is ever written, so what is stored comes to no harm. */
  async load(use: (text: string) => void): Promise<void> {
    try {
      const text = await this.#storage.getItem(this.#key)
      if (text) use(text)
      this.#isOpen = true
    } catch (error) {
      this.#onError(error)
    }
  }

  soon(): void {
    if (this.#isOpen) this.#timer ??= setTimeout(() => this.now(), SAVE_EVERY_MS)
  }

  now(): Promise<void> {
    if (this.#timer) clearTimeout(this.#timer)
    this.#timer = undefined
    this.#queued ??= this.#writing
      .then(async () => {
        this.#queued = undefined
        const text = this.#isOpen ? this.#state() : this.#written
        if (text === undefined || text === this.#written) return
        await this.#storage.setItem(this.#key, text)
        this.#written = text
      })
      .catch((error) => {
        this.soon()
        this.#onError(error)
      })
    this.#writing = this.#queued
    return this.#queued
  }

  async close(): Promise<void> {
    await this.now()
    this.#isOpen = false
    if (this.#timer) clearTimeout(this.#timer)
  }
}
