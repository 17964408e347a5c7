import type { Expr } from '../graph/plan.ts'
import { didYouMean } from '../suggest.ts'
import { type ColumnTerm, type FromItem, type Name, nameMatches } from './ast.ts'
import type { Relation, Source, TypedColumn } from './bound.ts'
import { typeCall } from './calls.ts'
import { sqlError } from './error.ts'
import type { Typed } from './types.ts'

interface VisibleColumn extends TypedColumn {
  id: number
  table: string
  /** The right side's copy of a USING column, which only a qualified name reaches. */
  merged: boolean
}

/** The relations of a FROM clause, and the names that they bring into scope. */
export class From {
  readonly relations: Relation[] = []
  readonly #tables: string[] = []
  readonly #columns: VisibleColumn[] = []
  #nextId = 0

  newId(): number {
    return this.#nextId++
  }

  /** Gives the relation, and the conditions that its USING stands for. */
  add(item: FromItem, source: Source): { relation: Relation; using: Expr[] } {
    const name = item.alias ?? item.name
    if (this.#tables.some((table) => nameMatches(name, table))) {
      throw sqlError(name.at, `"${name.text}" is in FROM twice. Give one of them an alias.`)
    }
    if (source.kind === 'events') this.#checkEvents(item)
    const left = (item.using ?? []).map((column) =>
      this.column({ kind: 'column', name: column, at: column.at }),
    )
    const ids = Array.from({ length: source.width }, () => this.newId())
    const relation = { source, ids, outer: item.outer, on: [] }
    this.relations.push(relation)
    this.#tables.push(name.text)
    for (const [i, column] of source.columns.entries()) {
      const merged = item.using?.some((shared) => nameMatches(shared, column.name)) ?? false
      this.#columns.push({ ...column, id: ids[i], table: name.text, merged })
    }
    const using = (item.using ?? []).map((column, i) => {
      const right = this.column({ kind: 'column', table: name, name: column, at: column.at })
      return typeCall('=', [left[i], right], column.at, []).expr
    })
    return { relation, using }
  }

  has(name: Name): boolean {
    return this.#columns.some((column) => nameMatches(name, column.name))
  }

  /** What `*` or `table.*` stands for. */
  all(table: Name | undefined): VisibleColumn[] {
    if (!table) return this.#columns.filter((column) => !column.merged)
    if (!this.#tables.some((known) => nameMatches(table, known))) {
      throw sqlError(table.at, `"${table.text}" is not in FROM.${didYouMean(table.text, this.#tables)}`)
    }
    return this.#columns.filter((column) => nameMatches(table, column.table))
  }

  /** `otherNames` are offered too when the name is unknown. */
  column({ table, name, at }: ColumnTerm, otherNames: string[] = []): Typed {
    const candidates = this.all(table)
    const matches = candidates.filter((column) => nameMatches(name, column.name))
    if (matches.length === 1) return { expr: { col: matches[0].id }, type: matches[0].type, at }
    if (matches.length > 1) {
      const choices = matches.map((column) => `${column.table}.${column.name}`).join(' or ')
      throw sqlError(at, `"${name.text}" is ambiguous. Write ${choices}.`)
    }
    const hint = /^window_(start|end)$/i.test(name.text)
      ? ' It exists outside WHERE and aggregates, in a query with GROUP BY tumble(…) or hop(…).'
      : didYouMean(name.text, [...candidates.map((column) => column.name), ...otherNames]) ||
        (name.quoted ? " Text goes in single quotes: 'like this'." : '')
    throw sqlError(name.at, `There is no column "${name.text}"${table ? ` in ${table.text}` : ''}.${hint}`)
  }

  nameOf(id: number): string | undefined {
    return this.#columns.find((column) => column.id === id)?.name
  }

  #checkEvents({ name, outer }: FromItem): void {
    if (this.relations.some(({ source }) => source.kind === 'events')) {
      throw sqlError(
        name.at,
        `"${name.text}" is a second stream of events, and events join only to tables. ` +
          'Give it a key, or aggregate it in a named query.',
      )
    }
    if (outer) {
      throw sqlError(
        name.at,
        `"${name.text}" is a stream of events, so it cannot be the right side of a LEFT JOIN.`,
      )
    }
  }
}
