import { Problem } from '../problem.ts'
import type { QueryRequest } from '../subscription/messages.ts'
import { canonicalJson, toRowObject } from '../values.ts'
import { sameName, Table } from './local-tables.ts'
import { Query } from './query.ts'
import type { SavedState } from './saved-state.ts'
import type { Session } from './session.ts'
import type { TableDeclaration } from './types.ts'

/** How many queries that are not watched keep their rows and their place. */
const MOST_DORMANT = 20

/** A session's local tables and dormant queries, and how a saved state joins what the app has done meanwhile. */
export class Shelf {
  readonly #session: Session
  readonly #now: () => number
  /** The tables that the app has declared, and not only a saved state. */
  readonly #declared = new Set<Table>()
  /** What the app wrote before its storage had been read. */
  #early: [table: string, rows: object[], deleting: boolean][] | undefined

  constructor(session: Session, now: () => number, isLoading: boolean) {
    this.#session = session
    this.#now = now
    this.#early = isLoading ? [] : undefined
  }

  /** An app's new version may declare a saved table anew. Its rows are then carried over by their columns' names. */
  declare(name: string, declaration?: TableDeclaration): void {
    const known = this.#session.replica.table(name)
    const table = declaration && new Table(name, declaration)
    const differs = table && known && !isAlike(table, known)
    if ((!table && !known) || (differs && this.#declared.has(known))) {
      const fault = known ? 'is already declared with other columns or another key' : 'has not been declared'
      throw new Problem('invalid-request', `The local table "${name}" ${fault}.`)
    }
    if (table && (!known || differs)) this.#put(known ? carried(known, table) : table, known !== undefined)
    if (table) this.#declared.add(this.table(name))
  }

  table(name: string): Table {
    return this.#session.replica.table(name) as Table
  }

  write(name: string, rows: object[], deleting: boolean): void {
    const { replica, queries, dormant } = this.#session
    const table = this.table(name)
    replica.changeTable([...queries, ...dormant], table, table.write(rows, deleting), this.#now())
    this.#early?.push([name, rows.map((row) => ({ ...row })), deleting])
  }

  /** The dormant query for a request, or else a new one. */
  take(request: QueryRequest, bucketCount: number): Query {
    return this.#takeDormant(request, bucketCount) ?? new Query(request, bucketCount)
  }

  keep(query: Query): void {
    const saved = query.save()
    if (!saved) return
    this.#takeDormant(query.request, query.bucketCount)
    this.#session.dormant = [
      new Query(query.request, query.bucketCount).restore(saved),
      ...this.#session.dormant,
    ].slice(0, MOST_DORMANT)
  }

  /** It changes nothing if a saved table's rows do not fit the app's new declaration. */
  restore({ tables, queries }: SavedState): void {
    const session = this.#session
    const restored = tables.map(([name, declaration, rows]) => {
      const saved = new Table(name, declaration)
      saved.rows.apply({ rows })
      const own = session.replica.table(name)
      const isChanged = own !== undefined && !isAlike(own, saved)
      return { table: isChanged ? carried(saved, new Table(name, own.declaration)) : saved, own, isChanged }
    })
    session.dormant = queries.map((saved) => new Query(saved.request, saved.bucketCount).restore(saved))
    for (const { table, own, isChanged } of restored) {
      this.#put(table, isChanged)
      if (own) this.#declared.add(table)
    }
    for (const query of session.queries) {
      const saved = this.#takeDormant(query.request, query.bucketCount)?.save()
      if (saved) query.restore(saved)
    }
    const early = this.#early?.filter(([name]) => restored.some(({ table }) => sameName(table.name, name)))
    for (const write of early ?? []) this.write(...write)
  }

  /** Says whether anything was written until now. */
  loaded(): boolean {
    const early = this.#early
    this.#early = undefined
    return !!early?.length
  }

  /** A query that was planned for a table's old columns has to start afresh. */
  #put(table: Table, isChanged: boolean): void {
    const session = this.#session
    session.replica.tables = [
      ...session.replica.tables.filter(({ name }) => !sameName(name, table.name)),
      table,
    ]
    const reads = ({ subscription }: Query): boolean | undefined =>
      subscription?.plan.nodes.some(({ spec }) => spec.op === 'local' && sameName(spec.table, table.name))
    for (const query of isChanged ? [...session.queries, ...session.dormant].filter(reads) : [])
      query.lose(`The local table "${table.name}" was declared anew.`)
  }

  #takeDormant(request: QueryRequest, bucketCount: number): Query | undefined {
    const session = this.#session
    const key = canonicalJson(request)
    const found = session.dormant.find(
      (each) => each.bucketCount === bucketCount && canonicalJson(each.request) === key,
    )
    session.dormant = session.dormant.filter((each) => each !== found)
    return found
  }
}

function isAlike(a: Table, b: Table): boolean {
  return canonicalJson([a.schema.columns, a.schema.key]) === canonicalJson([b.schema.columns, b.schema.key])
}

function carried(from: Table, to: Table): Table {
  to.write(
    from.rows.rows().map((row) => toRowObject(from.schema.columns, row)),
    false,
  )
  return to
}
