import { LIMITS } from '../../limits.ts'
import { Problem } from '../../problem.ts'
import type { Platform } from '../platform.ts'
import { orNull } from './event-time.ts'
import type { Journal } from './journal.ts'
import type { Receipts } from './receipts.ts'

const TRIM_EVERY_MS = 60_000
/** An alarm this overdue is taken to have been given up by the platform. */
const ALARM_LOST_MS = 600_000
/** A table's log is folded into its snapshot from this size on, so that loading it stays quick. */
const TABLE_LOG_BYTES = LIMITS.tableBytes
/** A reader is known to be slow only once it has had this long, or a retention if that is less, to take new events. */
const GRACE_MS = 60_000

/** Decides what leaves a stream's log and when, and refuses producers where nothing may. */
export class Retention {
  readonly #platform: Platform
  readonly #journal: Journal
  readonly #receipts: Receipts
  /** Until then nothing that a reader has yet to read is past retention. */
  #readersSafeUntil = -Infinity

  constructor(platform: Platform, journal: Journal, receipts: Receipts) {
    this.#platform = platform
    this.#journal = journal
    this.#receipts = receipts
  }

  /** A reader has been added, or the retention has changed. */
  reconsider(): void {
    this.#readersSafeUntil = -Infinity
  }

  /** Drops what is past retention and that no reader needs. */
  trim(): void {
    if (!this.#journal.definition) return
    const { retentionMs } = this.#journal.definition
    const now = this.#platform.now()
    this.#journal.commit(() => {
      const expired = this.#journal.log.lastBy(
        now - retentionMs,
        this.#journal.head.floor,
        this.#journal.head.cursor,
      )
      this.#drop(expired)
      const oldest = this.#journal.log.arrivalAfter(expired) ?? Infinity
      const next = Math.min(oldest + retentionMs, this.#receipts.expire(now))
      const trimAt = orNull(Math.max(next, now + Math.min(retentionMs, TRIM_EVERY_MS)))
      this.#journal.write([], { trimAt })
      if (trimAt !== null) this.#platform.setAlarm(trimAt)
    })
  }

  /** Makes sure that the alarm comes by the time that something stored now expires, and says when it does. */
  armed(): number {
    const now = this.#platform.now()
    const { trimAt } = this.#journal.head
    const due = now + Math.min(this.#journal.defined().retentionMs, LIMITS.idempotencyMs)
    if (trimAt !== null && trimAt <= due && trimAt > now - ALARM_LOST_MS) return trimAt
    this.#platform.setAlarm(due)
    return due
  }

  /**
   * Refuses producers while a reader has yet to read what retention would drop. A reader shows its place
   * only when new events make it read again, so it is slow only if some came after that, and it did not.
   */
  checkReaders(): void {
    const { name, retentionMs, overflow } = this.#journal.defined()
    const now = this.#platform.now()
    if (overflow === 'drop' || this.#journal.holds.size === 0 || now < this.#readersSafeUntil) return
    const cursor = this.#journal.holds.readThrough()
    const expiredAt = (this.#journal.log.arrivalAfter(cursor) ?? Infinity) + retentionMs
    this.#readersSafeUntil = Math.min(expiredAt, now + retentionMs)
    const graceMs = Math.min(GRACE_MS, retentionMs)
    if (expiredAt > now || (this.#journal.log.arrivalPast(cursor, expiredAt) ?? Infinity) + graceMs > now)
      return
    throw new Problem(
      'overloaded',
      `A reader of the stream "${name}" is further behind than its retention. Nothing is lost: send these events again later.`,
      { retryAfter: Math.ceil(graceMs / 2000) },
    )
  }

  /** At its size limit the log gives up its oldest entries early, as far as its readers allow. */
  makeRoom(): void {
    const { name, schema } = this.#journal.defined()
    const limit = schema.key ? TABLE_LOG_BYTES : LIMITS.streamBytes
    if (this.#journal.head.bytes < limit) return
    const read = Math.min(this.#journal.head.cursor, this.#released())
    const stride = schema.key ? read : Math.ceil((this.#journal.head.cursor - this.#journal.head.floor) / 8)
    this.#journal.commit(() => {
      do this.#drop(Math.min(read, this.#journal.head.floor + stride))
      while (this.#journal.head.bytes >= limit && this.#journal.head.floor < read)
    })
    if (this.#journal.head.bytes < LIMITS.streamBytes) return
    throw new Problem(
      'overloaded',
      `The stream "${name}" is full of events that queries have yet to read or that their windows cover.`,
    )
  }

  /** The last entry that no reader keeps in the log by not having read it. */
  #released(): number {
    return this.#journal.defined().overflow === 'drop' ? Infinity : this.#journal.holds.readThrough()
  }

  #drop(expired: number): void {
    const through = Math.min(expired, this.#released())
    if (this.#journal.defined().schema.key) this.#journal.table().cover(through, this.#journal.head.cursor)
    const keepFrom = this.#journal.holds.keepFrom(({ cursor }) =>
      cursor < through ? this.#journal.head.watermark : null,
    )
    const { bytes, newest, last } = this.#journal.log.drop(through, keepFrom)
    const wholeFrom = orNull(Math.max(this.#journal.head.wholeFrom ?? -Infinity, newest + 1))
    this.#journal.write([], {
      floor: Math.max(this.#journal.head.floor, expired),
      wholeFrom,
      bytes: this.#journal.head.bytes - bytes,
      gapAt: Math.max(this.#journal.head.gapAt, last > this.#journal.holds.readThrough() ? last : 0),
    })
  }
}
