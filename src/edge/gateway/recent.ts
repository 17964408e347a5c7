import type { Clock } from '../platform.ts'

/** A change made through another isolate is seen within this long. */
const FRESH_MS = 5000
const MAX_ENTRIES = 10_000

/** Answers that an isolate may reuse for a few seconds, so that hot paths do not call the Directory or Catalog. */
export class Recent<T> {
  readonly #clock: Clock
  readonly #entries = new Map<string, { value: T; at: number }>()

  constructor(clock: Clock) {
    this.#clock = clock
  }

  async get(key: string, load: () => Promise<T>): Promise<T> {
    const entry = this.#entries.get(key)
    return entry && this.#clock.now() - entry.at < FRESH_MS ? entry.value : this.set(key, await load())
  }

  set(key: string, value: T): T {
    if (this.#entries.size >= MAX_ENTRIES) this.#entries.clear()
    this.#entries.set(key, { value, at: this.#clock.now() })
    return value
  }

  delete(key: string): void {
    this.#entries.delete(key)
  }
}
