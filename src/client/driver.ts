import { readSegment } from '../broadcast/decode.ts'
import { Reader } from '../broadcast/reader.ts'
import type { Listener, Subscription } from '../graph/subscription.ts'
import { type Http, unreachable } from './http.ts'
import type { Action, Session } from './session.ts'
import { Tuner } from './tuner.ts'

/** How long a request may take, beyond any wait that it asks for. */
const TIMEOUT_MS = 60_000
const CLOSING_TIMEOUT_MS = 5000
const MAX_TIMER_MS = 2 ** 31 - 1

/** Performs a session's actions one after another, with the real clock and network. */
export class Driver {
  readonly #session: Session
  readonly #http: Http
  readonly #tuner: Tuner
  readonly #listener: Listener & { client: string }
  readonly #afterAction: () => void
  #loop: Promise<void> | undefined
  #current: { action: Action; abort: AbortController } | undefined
  #stopped = false
  #time = 0
  #setBackMs = 0

  constructor(
    session: Session,
    http: Http,
    listener: Listener & { client: string },
    afterAction: () => void,
  ) {
    this.#session = session
    this.#http = http
    this.#tuner = new Tuner(http)
    this.#listener = listener
    this.#afterAction = afterAction
  }

  /** Has the session reconsider. It starts a moment later, so that calls made together are seen together. */
  nudge(): void {
    const type = this.#current?.action.type
    if (type === 'listen' || type === 'sleep') this.#current?.abort.abort()
    this.#loop ??= Promise.resolve().then(() => this.#run())
  }

  /** With `release`, it tells the edge once, and leaves the lease to expire if that fails. */
  async stop(release: boolean): Promise<void> {
    this.#stopped = true
    this.nudge()
    const impatience = setTimeout(() => this.#current?.abort.abort(), CLOSING_TIMEOUT_MS)
    await this.#loop
    clearTimeout(impatience)
    if (release && this.#session.leased.length > 0)
      await this.#attempt({ type: 'lease', ids: [] }, CLOSING_TIMEOUT_MS)
  }

  /** A phone's clock can be set back, which must not put off the next poll or renewal by as much. */
  #now(): number {
    const clock = Date.now()
    this.#setBackMs = Math.max(this.#setBackMs, this.#time - clock)
    this.#time = clock + this.#setBackMs
    return this.#time
  }

  async #run(): Promise<void> {
    while (!this.#stopped) {
      const action = this.#session.next(this.#now())
      if (action.type === 'sleep' && action.until === Infinity) break
      const waitMs = action.type === 'listen' ? action.waitMs : 0
      await this.#attempt(action, action.type === 'sleep' ? action.until - this.#now() : waitMs + TIMEOUT_MS)
      this.#afterAction()
    }
    this.#loop = undefined
  }

  async #attempt(action: Action, timeoutMs: number): Promise<void> {
    const abort = new AbortController()
    let timedOut = false
    const timer = setTimeout(
      () => {
        timedOut = true
        abort.abort()
      },
      Math.max(0, Math.min(timeoutMs, MAX_TIMER_MS)),
    )
    this.#current = { action, abort }
    // Raced, since not every fetch honours its signal.
    const aborted = new Promise<undefined>((resolve) =>
      abort.signal.addEventListener('abort', () => resolve(undefined)),
    )
    try {
      const report = await Promise.race([aborted, this.#perform(action, abort.signal)])
      if (report) report(this.#now())
      else if (timedOut) throw new Error('The request timed out')
    } catch (error) {
      if (timedOut || !abort.signal.aborted) this.#session.failed(action, unreachable(error), this.#now())
    } finally {
      clearTimeout(timer)
      this.#current = undefined
    }
  }

  /** Does the I/O, and gives the call that tells the session. An abandoned action thus changes nothing. */
  async #perform(action: Action, signal: AbortSignal): Promise<(now: number) => void> {
    const [session, http] = [this.#session, this.#http]
    const { client, ...listener } = this.#listener
    switch (action.type) {
      case 'subscribe': {
        const json = { ...action.request, ...this.#listener }
        const subscription = await http.json<Subscription>('/subscriptions', { method: 'POST', json, signal })
        return (now) => session.subscribed(action.query, subscription, now)
      }
      case 'keyframe': {
        const { incarnation, prefix, query } = action.air
        const response = await http.send(`/keyframes/${incarnation}/${prefix}/${query}`, { signal })
        const segment = readSegment(new Reader(await http.body(response)))
        return () => session.keyframed(action.query, segment)
      }
      case 'lease': {
        const json = { queries: action.ids, ...listener }
        const { leaseMs } = await http.json<{ leaseMs: number }>(`/subscriptions/${client}`, {
          method: 'PUT',
          json,
          signal,
        })
        return (now) => session.renewed(action.ids, leaseMs, now)
      }
      case 'listen': {
        const delivery = await this.#tuner.listen(action, signal)
        return (now) => session.heard(action, delivery, now)
      }
      case 'sleep':
        return new Promise(() => undefined)
    }
  }
}
