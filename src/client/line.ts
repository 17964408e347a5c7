import type { Delivery } from './actions.ts'
import { BackOff } from './back-off.ts'

/** How long a Relay may take to answer a call or a ping. */
const ANSWER_MS = 15_000
/** Frames wait while the phone catches up over HTTP. With more than this it starts over. */
const MOST_FRAMES = 64
/** A socket that has lasted this long counts as one that works. */
const PROVEN_MS = 60_000
const MOST_PAUSE_MS = 1_800_000

/** What a phone knows of its socket. A frame has all that is new since the one before, or says to catch up. */
export class Line {
  /** What the socket was opened for, while there is one. */
  path: string | undefined
  /** Every query must have come to this cycle before the next frame applies. */
  needs = 0
  readonly retry = new BackOff(2000)
  #frames: Delivery[] = []
  #isGreeted = false
  #dialledAt = 0
  #heardAt = Infinity
  #answerBy = Infinity

  dial(path: string, now: number): void {
    this.path = path
    this.#dialledAt = this.#heardAt = now
    this.ping(now)
  }

  ping(now: number): void {
    this.#answerBy = now + ANSWER_MS
  }

  hangUp(): void {
    this.path = undefined
    this.needs = 0
    this.#frames = []
    this.#isGreeted = false
    this.#answerBy = this.#heardAt = Infinity
  }

  fail(now: number, luck: number): void {
    if (this.#isGreeted && now - this.#dialledAt >= PROVEN_MS) this.retry.reset()
    this.retry.fail(now, luck, MOST_PAUSE_MS)
    this.hangUp()
  }

  receive(frame: Delivery, now: number): void {
    if (!this.#isGreeted) this.needs = frame.first
    this.#isGreeted = true
    this.#heardAt = now
    // Going overdue makes the session hang up.
    this.#answerBy = this.#frames.push(frame) > MOST_FRAMES ? now : Infinity
  }

  /** The next frame that a phone at `cycle` can apply. */
  take(cycle: number): Delivery | undefined {
    for (let frame = this.#frames[0]; frame && cycle >= this.needs; frame = this.#frames[0]) {
      this.#frames.shift()
      this.needs = Math.max(this.needs, frame.next)
      if (!frame.more) return frame
    }
    return undefined
  }

  isOverdue(now: number): boolean {
    return now >= this.#answerBy
  }

  /** When it is overdue, or else due for a ping. With no socket that is never. */
  dueAt(keepAliveMs: number): number {
    return this.#answerBy < Infinity ? this.#answerBy : this.#heardAt + keepAliveMs
  }
}
