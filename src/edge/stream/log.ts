import type { Store } from '../store.ts'

const PAGE_BYTES = 4_000_000
const PAGE_ENTRIES = 1000

export const LOG_TABLE = `CREATE TABLE log (
  seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, min_time INTEGER, max_time INTEGER, watermark INTEGER,
  rows INTEGER NOT NULL, divisible INTEGER NOT NULL, bytes INTEGER NOT NULL, data BLOB NOT NULL)`

/** How far a reader has come. */
export interface Position {
  cursor: number
  watermark: number | null
}

export interface Page {
  /** Encoded batches. */
  entries: Uint8Array[]
  position: Position
  more: boolean
}

export interface Entry {
  data: Uint8Array
  rows: number
  minTime: number | null
  maxTime: number | null
  watermark: number | null
  /** Whether a step may end after it. A table's batch is applied whole. */
  divisible: boolean
}

export interface Range {
  after: number
  through: number
  /** Leaves out entries whose events are all older. */
  fromTime?: number
  maxRows: number
}

/** A stream's accepted batches, in order. */
export class Log {
  readonly #store: Store

  constructor(store: Store) {
    this.#store = store
  }

  put(seq: number, at: number, { data, rows, minTime, maxTime, watermark, divisible }: Entry): void {
    const values = [seq, at, minTime, maxTime, watermark, rows, Number(divisible), data.length, data]
    this.#store.exec('INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)', ...values)
  }

  page({ after, through, fromTime, maxRows }: Range): Page {
    const where = 'WHERE seq > ?1 AND seq <= ?2 AND (?3 IS NULL OR max_time >= ?3)'
    const found = this.#store.exec<{
      seq: number
      rows: number
      bytes: number
      divisible: number
      watermark: number
    }>(
      `SELECT seq, rows, bytes, divisible, watermark FROM log ${where} ORDER BY seq LIMIT ${PAGE_ENTRIES}`,
      after,
      through,
      fromTime ?? null,
    )
    let [rows, bytes] = [0, 0]
    const full = found.find((entry) => {
      rows += entry.rows
      bytes += entry.bytes
      return entry.divisible && (rows >= maxRows || bytes >= PAGE_BYTES)
    })
    const last = full ?? found.findLast((entry) => entry.divisible)
    const more =
      last !== undefined && last.seq < through && (full !== undefined || found.length === PAGE_ENTRIES)
    const entries = this.#store
      .exec<{ data: Uint8Array }>(
        `SELECT data FROM log ${where} ORDER BY seq`,
        after,
        last?.seq ?? after,
        fromTime ?? null,
      )
      .map((entry) => entry.data)
    return {
      entries,
      position: { cursor: more ? last.seq : through, watermark: last?.watermark ?? null },
      more,
    }
  }

  /** Every entry in the range, a page at a time. */
  *entries(after: number, through: number): Generator<Uint8Array> {
    for (let cursor = after; cursor < through; ) {
      const page = this.page({ after: cursor, through, maxRows: Infinity })
      yield* page.entries
      cursor = page.position.cursor
    }
  }

  /** The entries that have rows, each read only when it is asked for. */
  *newestFirst(): Generator<{ at: number; data: Uint8Array }> {
    const sql = 'SELECT seq, at, data FROM log WHERE seq < ? AND rows > 0 ORDER BY seq DESC LIMIT 1'
    const before = (seq: number) => this.#store.first<{ seq: number; at: number; data: Uint8Array }>(sql, seq)
    for (let entry = before(Number.MAX_SAFE_INTEGER); entry; entry = before(entry.seq)) yield entry
  }

  /** The oldest event's time in the first entry with rows after a cursor. Events with no time go by their arrival. */
  timeAfter(cursor: number): number | undefined {
    const sql =
      'SELECT coalesce(min_time, at) AS time FROM log WHERE seq > ? AND rows > 0 ORDER BY seq LIMIT 1'
    return this.#store.first<{ time: number }>(sql, cursor)?.time
  }

  /** When the first entry after a cursor came. */
  arrivalAfter(cursor: number): number | undefined {
    return this.#store.first<{ at: number }>('SELECT at FROM log WHERE seq > ? ORDER BY seq LIMIT 1', cursor)
      ?.at
  }

  /** When the first entry came that follows a cursor and came later than `time`. */
  arrivalPast(cursor: number, time: number): number | undefined {
    const sql = 'SELECT at FROM log WHERE seq > ? AND at > ? ORDER BY seq LIMIT 1'
    return this.#store.first<{ at: number }>(sql, cursor, time)?.at
  }

  /** What follows a cursor: its rows, and when the first of them came. */
  backlog(cursor: number): { rows: number; since: number | null } {
    const sql = 'SELECT total(rows) AS rows, min(at) AS since FROM log WHERE seq > ? AND rows > 0'
    return this.#store.exec<{ rows: number; since: number | null }>(sql, cursor)[0]
  }

  /** The seq before the first entry, after `cursor`, that came later than `time`. */
  lastBy(time: number, cursor: number, head: number): number {
    const sql = 'SELECT seq FROM log WHERE seq > ? AND at > ? ORDER BY seq LIMIT 1'
    return (this.#store.first<{ seq: number }>(sql, cursor, time)?.seq ?? head + 1) - 1
  }

  /**
   * Deletes entries up to `through`, except those with an event from `keepFrom` on. Gives their size,
   * their latest event time, and the last of them that had rows.
   */
  drop(through: number, keepFrom: number | null): { bytes: number; newest: number; last: number } {
    const dropped = this.#store.exec<{ seq: number; rows: number; bytes: number; max_time: number | null }>(
      `DELETE FROM log WHERE seq <= ?1 AND (?2 IS NULL OR max_time IS NULL OR max_time < ?2)
       RETURNING seq, rows, bytes, max_time`,
      through,
      keepFrom,
    )
    return {
      bytes: dropped.reduce((sum, entry) => sum + entry.bytes, 0),
      newest: dropped.reduce((time, entry) => Math.max(time, entry.max_time ?? -Infinity), -Infinity),
      last: dropped.reduce((seq, entry) => (entry.rows > 0 ? Math.max(seq, entry.seq) : seq), 0),
    }
  }
}
