import { encodeBatch } from '../../broadcast/encode-batch.ts'
import { LIMITS } from '../../limits.ts'
import { Problem } from '../../problem.ts'
import { type Column, type Events, fitRows } from '../../schema.ts'
import type { Platform } from '../platform.ts'
import { Store } from '../store.ts'
import type { StreamDefinition } from './definition.ts'
import {
  type Encoded,
  encodeEvents,
  tableEntries,
  timedEntries,
  untimedEntries,
  watermarkEntry,
} from './entries.ts'
import { type EventTime, idleReaches, idleWatermark, NO_TIME, orNull, watermarkAfter } from './event-time.ts'
import { Holds } from './holds.ts'
import { type Entry, LOG_TABLE, Log, type Page, type Position, type Range } from './log.ts'
import { admitted, contentsOf, type Publication, repeatedKey, type Writers } from './publication.ts'
import { type Idempotency, RECEIPT_TABLES, type Receipt, Receipts } from './receipts.ts'
import { type RecentRow, recentRows } from './recent.ts'
import { type Selection, select } from './selection.ts'
import { Table } from './table.ts'

const MIGRATIONS = [[LOG_TABLE, ...RECEIPT_TABLES]]

/** A wake may have been lost, so an unanswered one is asked for again after this long. */
const WAKE_AGAIN_MS = 2000
const TRIM_EVERY_MS = 60_000
/** An alarm this overdue is taken to have been given up by the platform. */
const ALARM_LOST_MS = 600_000
/** A table's log is folded into its snapshot from this size on, so that loading it stays quick. */
const TABLE_LOG_BYTES = LIMITS.tableBytes
/** A reader is known to be slow only once it has had this long, or a retention if that is less, to take new events. */
const GRACE_MS = 60_000
/** A job that is held up says so at each retry, which is at least twice in this time. */
const WRITER_PATIENCE_MS = 120_000

interface Head extends EventTime, Receipt {
  cursor: number
  /** Entries through here are past retention. Those still stored are held for windows. */
  floor: number
  /** No event from this time on has been dropped. Null while none has. */
  wholeFrom: number | null
  bytes: number
  /** All that have ever come, and all that the log has ever been given. */
  batches: number
  loggedBytes: number
  trimAt: number | null
  /** A reader that passes this entry has missed events. */
  gapAt: number
  writers: Writers
  /** The last entry from before it last turned private. */
  publicThrough?: number
}

export interface Reading extends Page {
  gap: boolean
  /** The job that writes it is held up. */
  waiting: boolean
  /** With selections, the entries come here, as each lets them through. */
  selected?: Uint8Array[][]
}

export interface StreamStatus extends Receipt {
  watermark: number | null
  retainedBytes: number
  rows?: number
}

export type StreamCounters = StreamStatus & Pick<Head, 'batches' | 'loggedBytes'>

/** A durable, typed log of events. It alone decides event time, and it calls nobody. */
export class Stream {
  readonly #platform: Platform
  readonly #store: Store
  readonly #log: Log
  readonly #receipts: Receipts
  #definition: StreamDefinition | undefined
  #head: Head
  #holds: Holds
  #table: Table | undefined
  #wokeAt = -Infinity
  /** Until then nothing that a reader has yet to read is past retention. */
  #readersSafeUntil = -Infinity

  constructor(platform: Platform) {
    this.#platform = platform
    this.#store = new Store(platform.db, MIGRATIONS)
    this.#log = new Log(this.#store)
    this.#receipts = new Receipts(this.#store)
    this.#holds = new Holds(this.#store)
    this.#definition = this.#store.record('definition')
    this.#head = this.#storedHead()
  }

  /** Nothing stored is rewritten for new columns: each entry of the log keeps the width that it came with. */
  define(definition: StreamDefinition): void {
    const before = this.#definition
    if (before && before.revision > definition.revision) return
    if (before && before.idleMs !== definition.idleMs) this.#settle(before.idleMs)
    if (before && !before.private && definition.private)
      this.#commit(() => this.#write([], { publicThrough: this.#head.cursor }))
    this.#store.create(() => this.#store.putRecord('definition', definition))
    this.#definition = definition
    this.#readersSafeUntil = -Infinity
    if (before?.schema.columns.length !== definition.schema.columns.length) this.#table = undefined
    if (this.#head.cursor > 0) this.trim()
  }

  /** Refuses a number of columns that would take a table over its size. */
  checkWidth(width: number): void {
    if (this.#definition?.schema.key) this.#loadedTable().checkWidth(width)
  }

  /**
   * All or nothing. `wake` asks the caller to wake the Disseminator. Rows made before the stream gained
   * columns get nulls there, unless the caller asks for `exact` because it can make them again.
   */
  append(given: Events | Encoded, idempotency?: Idempotency, exact = false): Receipt & { wake: boolean } {
    this.#defined()
    const repeated = idempotency && this.#receipts.find(idempotency)
    if (repeated) return { ...repeated, wake: this.#holds.size > 0 }
    if (countOf(given) === 0) return { accepted: 0, late: 0, wake: false }
    const events = 'rows' in given ? this.#fitted(given, exact) : this.#checked(given)
    this.#checkReaders()
    const now = this.#platform.now()
    const { cursor } = this.#head
    const receipt = this.#take(
      events,
      {},
      (taken) => idempotency && this.#receipts.add(idempotency, taken, now),
    )
    const wake = this.#head.cursor > cursor && this.#holds.size > 0 && now - this.#wokeAt >= WAKE_AGAIN_MS
    if (wake) this.#wokeAt = now
    return { ...receipt, wake }
  }

  /**
   * Takes a job's output. Only a full log refuses it: were a job refused for a slow reader, two Prefixes
   * that feed each other could wait for ever.
   */
  publish(publication: Publication): void {
    const { schema } = this.#defined()
    const writers = admitted(this.#head.writers, publication, schema.key !== undefined)
    if (!writers) return
    const { net, watermark, ...events } = contentsOf(publication)
    const { result, gap } = publication
    const gapAt = gap ? this.#head.cursor + 1 : this.#head.gapAt
    this.#take(
      events.rows.length > 0 ? this.#fitted(events, false) : events,
      { watermark, result, net },
      () => this.#write([], { writers, gapAt }),
    )
  }

  /** Its job is held up, so for a while its silence is not to move the watermark past the events that wait. */
  awaitWriter(): void {
    const now = this.#platform.now()
    const watermark = idleWatermark(this.#head, this.#defined().idleMs, now)
    if (watermark === -Infinity || this.#head.settledAt > now + WRITER_PATIENCE_MS / 2) return
    this.#logWatermark(watermark, { settled: watermark, settledAt: now + WRITER_PATIENCE_MS })
  }

  /**
   * The end of the log. If silence has brought the watermark to `awaited`, that is logged first;
   * if it has not, `dueAt` says when it will.
   */
  head(awaited: number | null): { cursor: number; dueAt: number | null } {
    const { idleMs } = this.#defined()
    this.#wokeAt = -Infinity
    if (awaited === null || awaited <= (this.#head.watermark ?? -Infinity)) {
      return { cursor: this.#head.cursor, dueAt: null }
    }
    const watermark = idleWatermark(this.#head, idleMs, this.#platform.now())
    if (watermark < awaited)
      return { cursor: this.#head.cursor, dueAt: idleReaches(this.#head, idleMs, awaited) }
    this.#logWatermark(watermark)
    return { cursor: this.#head.cursor, dueAt: null }
  }

  /** Keeps for `reader` what it has not read and what its windows span. A new reader starts at the end. */
  attach(reader: number, spanMs: number, position?: Position): Position {
    this.#defined()
    const { cursor, watermark } = position ?? this.#head
    this.#readersSafeUntil = -Infinity
    this.#holds.set(reader, { cursor, watermark, spanMs })
    return { cursor, watermark }
  }

  detach(reader: number): void {
    if (!this.#definition) return
    this.#holds.delete(reader)
    this.trim()
  }

  /** What follows `position`, which the reader must have committed. */
  read(reader: number, position: Position, maxRows: number, selections?: Selection[]): Reading {
    const { schema, retentionMs, private: isPrivate } = this.#defined()
    this.#wokeAt = -Infinity
    const isOld = (cursor: number): boolean =>
      (this.#log.arrivalAfter(cursor) ?? Infinity) <= this.#platform.now() - retentionMs
    const advanced = this.#holds.advance(reader, position, isOld)
    // What the last trim had to keep for this reader may be free now.
    if (advanced && this.#head.trimAt === null) this.#commit(() => this.#write([], { trimAt: this.#armed() }))
    const { cursor, gapAt, publicThrough = 0, settledAt } = this.#head
    // Only taps select, and one may have yet to hear that the stream has turned private.
    const through = isPrivate && selections ? Math.max(position.cursor, publicThrough) : cursor
    const page = this.#log.page({ after: position.cursor, through, maxRows })
    const waiting = settledAt > this.#platform.now()
    const gap = position.cursor < gapAt && gapAt <= page.position.cursor
    // Only its next read shows that a reader has caught up, and producers may be waiting for that.
    const more = page.more || isOld(position.cursor)
    if (!selections) return { ...page, more, gap, waiting }
    const selected = select(page.entries, selections, Number(schema.time !== undefined && !schema.key))
    return { ...page, entries: [], selected, more, gap, waiting }
  }

  /** What a reader at `cursor` has yet to read. */
  backlog(cursor: number): { rows: number; since: number | null } {
    this.#defined()
    return this.#log.backlog(cursor)
  }

  /** The Prefixes that read it. */
  readers(limit: number): number[] {
    return this.#holds.readers().slice(0, limit)
  }

  /** Its newest events, or a table's newest changes. */
  recent(limit: number): { columns: Column[]; rows: RecentRow[] } {
    const { schema } = this.#defined()
    return { columns: schema.columns, rows: recentRows(this.#log, schema, limit) }
  }

  /** Events from the past: those from `fromTime` on, or else all within retention, and then since when that is. */
  history(range: Range): Page & { since: number | null } {
    this.#defined()
    // What the reader has yet to read will reach it however old it is, so that counts as retained.
    const floor = Math.min(this.#head.floor, range.through)
    const after = range.fromTime === undefined ? Math.max(range.after, floor) : range.after
    const since = range.fromTime === undefined ? (this.#log.timeAfter(after) ?? null) : this.#head.wholeFrom
    return { ...this.#log.page({ ...range, after }), since }
  }

  /** A table's rows at a reader's cursor, with the columns that it has now, encoded. */
  snapshot(cursor: number): Uint8Array {
    return encodeBatch(this.#loadedTable().rowsAt(cursor, this.#head.cursor), false)
  }

  status(): StreamStatus {
    const { schema, idleMs } = this.#defined()
    const { accepted, late, bytes } = this.#head
    const watermark = orNull(idleWatermark(this.#head, idleMs, this.#platform.now()))
    return { accepted, late, watermark, retainedBytes: bytes, rows: schema.key && this.#loadedTable().size }
  }

  counters(): StreamCounters {
    return { ...this.status(), batches: this.#head.batches, loggedBytes: this.#head.loggedBytes }
  }

  /** The alarm: drops what is past retention and that no reader needs. */
  trim(): void {
    if (!this.#definition) return
    const { retentionMs } = this.#definition
    const now = this.#platform.now()
    this.#commit(() => {
      const expired = this.#log.lastBy(now - retentionMs, this.#head.floor, this.#head.cursor)
      this.#drop(expired)
      const oldest = this.#log.arrivalAfter(expired) ?? Infinity
      const next = Math.min(oldest + retentionMs, this.#receipts.expire(now))
      const trimAt = orNull(Math.max(next, now + Math.min(retentionMs, TRIM_EVERY_MS)))
      this.#write([], { trimAt })
      if (trimAt !== null) this.#platform.setAlarm(trimAt)
    })
  }

  async destroy(): Promise<void> {
    this.#definition = undefined
    this.#table = undefined
    await this.#store.erase()
    this.#head = this.#storedHead()
    this.#holds = new Holds(this.#store)
  }

  /** Makes sure that the alarm comes by the time that something stored now expires, and says when it does. */
  #armed(): number {
    const now = this.#platform.now()
    const { trimAt } = this.#head
    const due = now + Math.min(this.#defined().retentionMs, LIMITS.idempotencyMs)
    if (trimAt !== null && trimAt <= due && trimAt > now - ALARM_LOST_MS) return trimAt
    this.#platform.setAlarm(due)
    return due
  }

  #logWatermark(watermark: number, changes?: Partial<Head>): void {
    const entries = [watermarkEntry(watermark)]
    this.#commit(() => this.#write(entries, { ...changes, watermark, trimAt: this.#armed() }))
  }

  /** Keeps what silence has done under the old `idleMs`, so that a new one moves the watermark neither way. */
  #settle(idleMs: number): void {
    const now = this.#platform.now()
    const watermark = idleWatermark(this.#head, idleMs, now)
    if (watermark > -Infinity) this.#logWatermark(watermark, { settled: watermark, settledAt: now })
  }

  #fitted(events: Events, exact: boolean): Events {
    const { name, schema } = this.#defined()
    const missing = schema.columns.length - events.rows[0].length
    if (missing < 0 || (missing > 0 && exact)) throw changingShape(name)
    return { ...events, rows: fitRows(events.rows, schema.columns.length) }
  }

  #checked(events: Encoded): Encoded {
    const { name, schema } = this.#defined()
    if (events.width === schema.columns.length && events.time === schema.time && !schema.key) return events
    throw changingShape(name)
  }

  /** Stores events, and whatever `alsoWrite` does, in one transaction. */
  #take(
    events: Events | Encoded,
    from: Pick<Publication, 'result'> & { watermark?: number; net?: number },
    alsoWrite: (receipt: Receipt) => void,
  ): Receipt {
    const { name, schema } = this.#defined()
    this.#makeRoom()
    const change = schema.key && this.#loadedTable().changeFor(events as Events, from.result === 'all')
    if (change && from.result) {
      const before = from.result === 'all' ? this.#loadedTable().size : 0
      if (change.weights.reduce((sum, weight) => sum + weight, before) !== from.net)
        throw repeatedKey(name, schema.key ?? [])
    }
    const { entries, late, time } = change
      ? { entries: tableEntries(change), late: 0 }
      : this.#date('rows' in events ? encodeEvents(events.rows, this.#defined()) : events, from.watermark)
    const receipt = { accepted: countOf(events), late }
    this.#commit(() => {
      alsoWrite(receipt)
      const { accepted, late: lateBefore } = this.#head
      this.#write(entries, {
        ...time,
        trimAt: this.#armed(),
        accepted: accepted + receipt.accepted,
        late: lateBefore + late,
        batches: this.#head.batches + 1,
      })
      if (change) this.#table?.apply(change)
    })
    return receipt
  }

  /** Decides which events are late and where the watermark goes: by their times, or else by a job's word. */
  #date(events: Encoded, given?: number): { entries: Entry[]; late: number; time?: EventTime } {
    const { schema, idleMs, latenessMs } = this.#defined()
    if (schema.time === undefined) return { entries: untimedEntries(events), late: 0 }
    const now = this.#platform.now()
    const before = idleWatermark(this.#head, idleMs, now)
    const watermark = watermarkAfter(before, given === undefined ? events.times : [given], latenessMs, now)
    return {
      ...timedEntries(events, before, watermark),
      time: { watermark: orNull(watermark), settled: orNull(watermark), settledAt: now },
    }
  }

  /**
   * Refuses producers while a reader has yet to read what retention would drop. A reader shows its place
   * only when new events make it read again, so it is slow only if some came after that, and it did not.
   */
  #checkReaders(): void {
    const { name, retentionMs, overflow } = this.#defined()
    const now = this.#platform.now()
    if (overflow === 'drop' || this.#holds.size === 0 || now < this.#readersSafeUntil) return
    const cursor = this.#holds.readThrough()
    const expiredAt = (this.#log.arrivalAfter(cursor) ?? Infinity) + retentionMs
    this.#readersSafeUntil = Math.min(expiredAt, now + retentionMs)
    const graceMs = Math.min(GRACE_MS, retentionMs)
    if (expiredAt > now || (this.#log.arrivalPast(cursor, expiredAt) ?? Infinity) + graceMs > now) return
    throw new Problem(
      'overloaded',
      `A reader of the stream "${name}" is further behind than its retention. Nothing is lost: send these events again later.`,
      { retryAfter: Math.ceil(graceMs / 2000) },
    )
  }

  /** At its size limit the log gives up its oldest entries early, as far as its readers allow. */
  #makeRoom(): void {
    const { name, schema } = this.#defined()
    const limit = schema.key ? TABLE_LOG_BYTES : LIMITS.streamBytes
    if (this.#head.bytes < limit) return
    const read = Math.min(this.#head.cursor, this.#released())
    const stride = schema.key ? read : Math.ceil((this.#head.cursor - this.#head.floor) / 8)
    this.#commit(() => {
      do this.#drop(Math.min(read, this.#head.floor + stride))
      while (this.#head.bytes >= limit && this.#head.floor < read)
    })
    if (this.#head.bytes < LIMITS.streamBytes) return
    throw new Problem(
      'overloaded',
      `The stream "${name}" is full of events that queries have yet to read or that their windows cover.`,
    )
  }

  /** The last entry that no reader keeps in the log by not having read it. */
  #released(): number {
    return this.#defined().overflow === 'drop' ? Infinity : this.#holds.readThrough()
  }

  #drop(expired: number): void {
    const through = Math.min(expired, this.#released())
    if (this.#defined().schema.key) this.#loadedTable().cover(through, this.#head.cursor)
    const keepFrom = this.#holds.keepFrom(({ cursor }) => (cursor < through ? this.#head.watermark : null))
    const { bytes, newest, last } = this.#log.drop(through, keepFrom)
    const wholeFrom = orNull(Math.max(this.#head.wholeFrom ?? -Infinity, newest + 1))
    this.#write([], {
      floor: Math.max(this.#head.floor, expired),
      wholeFrom,
      bytes: this.#head.bytes - bytes,
      gapAt: Math.max(this.#head.gapAt, last > this.#holds.readThrough() ? last : 0),
    })
  }

  #write(entries: Entry[], changes: Partial<Head>): void {
    const head = { ...this.#head, ...changes }
    for (const entry of entries) {
      this.#log.put(++head.cursor, this.#platform.now(), entry)
      head.bytes += entry.data.length
      head.loggedBytes += entry.data.length
    }
    this.#store.putRecord('head', head)
    this.#head = head
  }

  /** A transaction after which memory matches storage, whether it went through or not. */
  #commit(work: () => void): void {
    try {
      this.#store.transaction(work)
    } catch (error) {
      this.#head = this.#storedHead()
      this.#table = undefined
      throw error
    }
  }

  #storedHead(): Head {
    const empty = {
      ...NO_TIME,
      cursor: 0,
      floor: 0,
      wholeFrom: null,
      bytes: 0,
      batches: 0,
      loggedBytes: 0,
      trimAt: null,
      gapAt: 0,
      writers: [],
      accepted: 0,
      late: 0,
    }
    return { ...empty, ...this.#store.record<Head>('head') }
  }

  #loadedTable(): Table {
    this.#table ??= new Table(this.#store, this.#log, this.#defined(), this.#head.cursor)
    return this.#table
  }

  #defined(): StreamDefinition {
    if (!this.#definition) throw new Problem('unknown-stream', 'The stream has been deleted.')
    return this.#definition
  }
}

function countOf(events: Events | Encoded): number {
  return 'rows' in events ? events.rows.length : events.count
}

function changingShape(stream: string): Problem {
  return new Problem('conflict', `The stream "${stream}" is gaining columns. Try again.`)
}
