import type { Output } from '../graph/plan.ts'
import { Bag, consolidate, difference, expand } from '../operators/bag.ts'
import { type Batch, EMPTY } from '../operators/operator.ts'
import { type RowOrder, rowOrder } from '../operators/order.ts'
import type { Row } from '../schema.ts'
import { objectMaker, type RowObject } from '../values.ts'
import type { Change } from './types.ts'

/** A query's rows as the app sees them: a table's all, or a stream's newest. */
export class Result {
  readonly output: Output
  readonly #order: RowOrder
  readonly #make: (row: Row) => RowObject
  readonly #table = new Bag()
  #events: Row[] = []
  /** A stream's last rows to come together, which hold its newest window even when `keep` has let that go. */
  #newest: Batch = EMPTY
  /** A row that has not changed keeps its object, so that a view can skip it. */
  readonly #objects = new WeakMap<Row, RowObject>()
  #shown: RowObject[] | undefined

  constructor(output: Output) {
    this.output = output
    this.#order = rowOrder(output.order)
    this.#make = objectMaker(output.columns)
  }

  get rows(): RowObject[] {
    if (!this.#shown) {
      const rows = expand(this.contents())
      const inOrder = this.output.kind === 'table' || this.output.order.length > 0
      this.#shown = (inOrder ? [...rows].sort(this.#order) : rows).map((row) => this.#objectOf(row))
    }
    return this.#shown
  }

  contents(): Batch {
    return this.output.kind === 'table' ? this.#table.toBatch() : { rows: this.#events }
  }

  /** Takes one step's output, and gives it as changes, deletes first. */
  apply(batch: Batch): Change[] {
    const { rows, weights } = consolidate(batch)
    if (rows.length === 0) return []
    this.#shown = undefined
    const signed = (sign: number): Row[] => {
      const copies = expand({ rows, weights: rows.map((_, i) => Math.max(0, sign * (weights?.[i] ?? 1))) })
      return this.output.order.length > 0 ? copies.sort(this.#order) : copies
    }
    const inserts = signed(1)
    if (this.output.kind === 'table') this.#table.addAll({ rows, weights })
    else {
      this.#events = this.#events.concat(inserts)
      this.#newest = { rows: inserts }
    }
    return [
      ...signed(-1).map((row): Change => ({ op: 'delete', row: this.#objectOf(row) })),
      ...inserts.map((row): Change => ({ op: 'insert', row: this.#objectOf(row) })),
    ]
  }

  /** Takes a keyframe's output. A table becomes that. A stream gains the rows that it has not shown already. */
  open(batch: Batch): Change[] {
    if (this.output.kind === 'table') return this.apply(difference(this.contents(), batch))
    const { rows, weights } = difference(this.#newest, batch)
    const changes = this.apply({ rows, weights: weights?.map((weight) => Math.max(weight, 0)) })
    if (batch.rows.length > 0) this.#newest = batch
    return changes
  }

  /** Forgets all but a stream's newest rows. */
  keep(maxRows: number): void {
    if (this.#events.length <= maxRows) return
    this.#events = this.#events.slice(this.#events.length - maxRows)
    this.#shown = undefined
  }

  #objectOf(row: Row): RowObject {
    const object = this.#objects.get(row) ?? this.#make(row)
    this.#objects.set(row, object)
    return object
  }
}
