import { Problem } from '../../problem.ts'
import type { Clock } from '../platform.ts'
import type { KeepAlive } from './cycles.ts'

const BATCH_ITEMS = 200
const WAITING_ITEMS = 10_000
/** A batch that has not answered by then is taken for lost. */
const PATIENCE_MS = 20_000

interface Entry<Item, Result> {
  item: Item
  /** With nothing, it is this entry's turn to send the next batch. */
  settle(outcome?: PromiseSettledResult<Result>): void
}

/**
 * Lets an isolate have one call under way to an object, and gathers those that come meanwhile into
 * the next. Each batch is sent by a request that is in it, since a Worker's calls belong to a request.
 */
export class Batches<Item, Result> {
  readonly #clock: Clock
  /** By key, while a batch is under way: those that wait for the next. */
  readonly #waiting = new Map<string, Entry<Item, Result>[]>()

  constructor(clock: Clock) {
    this.#clock = clock
  }

  /** `send` gives an outcome for each item, in order. */
  async run(
    key: string,
    item: Item,
    send: (items: Item[]) => Promise<PromiseSettledResult<Result>[]>,
    keepAlive: KeepAlive,
  ): Promise<Result> {
    const queue = this.#waiting.get(key)
    let outcome = queue && (await this.#wait(queue, item))
    if (!outcome) {
      const sending = this.#lead(key, item, send)
      keepAlive(sending)
      outcome = await sending
    }
    if (outcome.status === 'rejected') throw outcome.reason
    return outcome.value
  }

  async #wait(queue: Entry<Item, Result>[], item: Item): Promise<PromiseSettledResult<Result> | undefined> {
    if (queue.length >= WAITING_ITEMS)
      throw new Problem('overloaded', 'Too many phones are subscribing at once.', { retryAfter: 5 })
    const outcomes: (PromiseSettledResult<Result> | undefined)[] = []
    const entry: Entry<Item, Result> = { item, settle: () => undefined }
    const settled = new Promise<void>((resolve) => {
      entry.settle = (outcome) => resolve(void outcomes.push(outcome))
    })
    queue.push(entry)
    await this.#clock.within(PATIENCE_MS, settled)
    if (outcomes.length > 0) return outcomes[0]
    if (queue.includes(entry)) queue.splice(queue.indexOf(entry), 1)
    throw new Problem('unavailable', 'The Catalog did not answer in time.')
  }

  async #lead(
    key: string,
    item: Item,
    send: (items: Item[]) => Promise<PromiseSettledResult<Result>[]>,
  ): Promise<PromiseSettledResult<Result>> {
    const queue = this.#waiting.get(key) ?? []
    this.#waiting.set(key, queue)
    const others = queue.splice(0, BATCH_ITEMS - 1)
    const sending = send([item, ...others.map((entry) => entry.item)]).catch((reason) =>
      [item, ...others].map((): PromiseRejectedResult => ({ status: 'rejected', reason })),
    )
    await this.#clock.within(PATIENCE_MS, sending)
    const next = queue.shift()
    if (next) next.settle()
    else this.#waiting.delete(key)
    const [own, ...theirs] = await sending
    for (const [i, entry] of others.entries()) entry.settle(theirs[i])
    return own
  }
}
