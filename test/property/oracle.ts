// What a scenario must give, by SQLite and a model of time. It runs none of the engine's code.
import { DatabaseSync, type SQLInputValue } from 'node:sqlite'
import type { Events, Row, Schema } from '../../src/schema.ts'
import type { Query, Scenario, Step, Stream } from './description.ts'
import { joinText, orderText, selectText } from './sqlite-text.ts'

/**
 * The result after each step: a table's whole contents in order, or the events that the step adds,
 * in no particular order. Timestamps are milliseconds.
 */
export function expectedResults(scenario: Scenario): Row[][] {
  const db = new DatabaseSync(':memory:')
  try {
    const oracle = new Oracle(db, scenario)
    return scenario.steps.map((step) => oracle.step(step))
  } finally {
    db.close()
  }
}

/** A stream's watermark before the current step and after it. */
interface Clock {
  before: number
  after: number
}

/** Each stream and query is the SQLite table of its name. For events, that holds the current step's. */
interface Relation {
  columns: string[]
  /** On events only. */
  clock?: Clock
}

class Oracle {
  readonly #db: DatabaseSync
  readonly #scenario: Scenario
  readonly #relations = new Map<string, Relation>()
  /** What each step does once the input is in, in order. */
  readonly #actions: (() => void)[] = []

  constructor(db: DatabaseSync, scenario: Scenario) {
    this.#db = db
    this.#scenario = scenario
    db.exec('PRAGMA case_sensitive_like = ON; PRAGMA temp_store = MEMORY')
    for (const { name, schema } of scenario.streams) this.#defineInput(name, schema)
    for (const table of scenario.tables) this.#defineInput(table.name, table)
    for (const query of scenario.descriptions) this.#defineQuery(query)
  }

  step({ tables, local, events }: Step): Row[] {
    for (const table of this.#scenario.tables) this.#change(table.name, table, local[table.name])
    for (const stream of this.#scenario.streams) {
      if (stream.schema.key) this.#change(stream.name, stream.schema, tables[stream.name])
      else this.#append(stream, events[stream.name] ?? [])
    }
    for (const action of this.#actions) action()

    const { name, select } = this.#scenario.descriptions.at(-1) as Query
    return this.#db
      .prepare(`SELECT * FROM ${name} ORDER BY rowid`)
      .all()
      .map((row) =>
        select.map(({ type }, i) => {
          const value = row[`c${i}`] as string | number | null
          return type === 'boolean' && value !== null ? value === 1 : value
        }),
      )
  }

  #defineInput(name: string, { columns, key }: Schema): void {
    const names = [...columns.map((column) => column.name), ...(key ? [] : ['_time'])]
    this.#db.exec(`CREATE TABLE ${name} (${names.join(', ')})`)
    this.#relations.set(name, {
      columns: names,
      clock: key ? undefined : { before: -Infinity, after: -Infinity },
    })
  }

  #change(name: string, { columns, key = [] }: Schema, change: Events | undefined): void {
    if (!change) return
    const remove = this.#db.prepare(
      `DELETE FROM ${name} WHERE ${key.map((part) => `${part} = ?`).join(' AND ')}`,
    )
    for (const [i, row] of change.rows.entries()) {
      remove.run(...bindable(key.map((part) => row[columns.findIndex((column) => column.name === part)])))
      if (!change.deleted.includes(i)) this.#insert(name, row)
    }
  }

  /** A late event has no `_time`, which keeps it out of windows and nothing else. */
  #append({ name, schema, latenessMs = 0 }: Stream, rows: Row[]): void {
    const clock = this.#relation(name).clock as Clock
    const timeAt = schema.columns.findIndex((column) => column.name === schema.time)
    clock.before = clock.after
    this.#db.exec(`DELETE FROM ${name}`)
    for (const row of rows) {
      const time = timeAt < 0 ? null : (row[timeAt] as number)
      if (time !== null) clock.after = Math.max(clock.after, time - latenessMs)
      this.#insert(name, [...row, time !== null && time >= clock.before ? time : null])
    }
  }

  #defineQuery(query: Query): void {
    const { name, from, group, select, top } = query
    const events = from.find(({ source }) => this.#relation(source).clock)
    const clock = events && this.#relation(events.source).clock
    const windows = events && group?.window && this.#defineWindows(name, events.source, group.window)
    const running = !!events && !!group && !windows
    const arriving = !!events && !running

    const joined = joinText(query, (item) => {
      const { columns } = this.#relation(item.source)
      return windows && item === events ? [windows, [...columns, 'window_end']] : [item.source, columns]
    })
    this.#materialize(`${name}_joined`, joined, running)
    this.#materialize(`${name}_selected`, selectText(query, `${name}_joined`, !!events), arriving && !!top)
    this.#materialize(name, orderText(query, `${name}_selected`), false)

    const columns = select.map((_, i) => `c${i}`)
    this.#relations.set(name, arriving && !top ? { columns: [...columns, '_time'], clock } : { columns })
  }

  /** Gives a table of the windows that the step closes: each event once for each window that holds it. */
  #defineWindows(
    name: string,
    source: string,
    { slideMs, sizeMs }: { slideMs: number; sizeMs: number },
  ): string {
    const clock = this.#relation(source).clock as Clock
    const [history, ends, windows] = ['history', 'ends', 'windows'].map((part) => `${name}_${part}`)
    this.#materialize(history, `SELECT * FROM ${source} WHERE _time IS NOT NULL`, true)
    this.#db.exec(`CREATE TABLE ${ends} (window_end)`)
    const oldest = this.#db.prepare(`SELECT min(_time) AS time FROM ${history}`)
    this.#actions.push(() => {
      this.#db.exec(`DELETE FROM ${ends}`)
      const time = oldest.get()?.time as number | null
      if (time === null) return
      const firstStart = Math.floor((time - sizeMs) / slideMs) * slideMs
      for (let end = firstStart + sizeMs; end <= clock.after; end += slideMs) {
        if (end > clock.before) this.#insert(ends, [end])
      }
    })
    const inside = `_time >= window_end - ${sizeMs} AND _time < window_end`
    this.#materialize(windows, `SELECT * FROM ${history} JOIN ${ends} ON ${inside}`, false)
    return windows
  }

  /** At each step `table` becomes the statement's rows, or if it `accumulates`, gains them. */
  #materialize(table: string, statement: string, accumulates: boolean): void {
    const names = this.#db.prepare(statement).columns()
    // The columns have no declared type, so that SQLite converts no value.
    this.#db.exec(`CREATE TABLE ${table} (${names.map(({ name }) => name).join(', ')})`)
    const clear = this.#db.prepare(`DELETE FROM ${table}`)
    const fill = this.#db.prepare(`INSERT INTO ${table} ${statement}`)
    this.#actions.push(() => {
      if (!accumulates) clear.run()
      fill.run()
    })
  }

  #insert(table: string, row: Row): void {
    this.#db.prepare(`INSERT INTO ${table} VALUES (${row.map(() => '?').join(', ')})`).run(...bindable(row))
  }

  #relation(name: string): Relation {
    return this.#relations.get(name) as Relation
  }
}

function bindable(row: Row): SQLInputValue[] {
  return row.map((value) => (typeof value === 'boolean' ? Number(value) : value))
}
