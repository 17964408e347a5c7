import type { AggregateCall, Expr } from '../graph/plan.ts'
import type { Row, Value } from '../schema.ts'
import { type Accumulator, accumulator } from './accumulators.ts'
import { compileExpr, compileKey, type Evaluate } from './expression.ts'
import { rowOrder } from './order.ts'

export interface Group {
  id: Value
  keys: Row
  weight: number
  accumulators: Accumulator[]
  /** The row last given for the group, where the operator takes rows back. */
  shown?: Row
  changed: boolean
}

export type Groups = Map<Value, Group>
export type SavedGroup = [id: Value, keys: Row, weight: number, accumulators: Value[][]]

const ASCENDING = rowOrder([])

/** GROUP BY's keys and calls, compiled once for any number of sets of groups. */
export class Grouping {
  readonly #id: Evaluate
  readonly #keys: Evaluate[]
  readonly #args: Evaluate[]
  readonly #calls: AggregateCall[]
  readonly #retracts: boolean

  constructor(keys: Expr[], calls: AggregateCall[], retracts = false) {
    this.#id = compileKey(keys)
    this.#keys = keys.map(compileExpr)
    this.#args = calls.map((call) => compileExpr(call.arg))
    this.#calls = calls
    this.#retracts = retracts
  }

  groupOf(groups: Groups, row: Row): Group {
    const id = this.#id(row)
    return (
      groups.get(id) ??
      this.#create(
        groups,
        id,
        this.#keys.map((key) => key(row)),
      )
    )
  }

  add(groups: Groups, row: Row, weight: number): Group {
    const group = this.groupOf(groups, row)
    const args = this.#args
    group.weight += weight
    for (let i = 0; i < args.length; i++) {
      const value = args[i](row)
      if (value !== null) group.accumulators[i].add(value, weight)
    }
    return group
  }

  merge(groups: Groups, saved: SavedGroup[]): void {
    for (const [id, keys, weight, accumulators] of saved) {
      const group = groups.get(id) ?? this.#create(groups, id, keys)
      group.weight += weight
      for (let i = 0; i < accumulators.length; i++) group.accumulators[i].merge(accumulators[i])
    }
  }

  #create(groups: Groups, id: Value, keys: Row): Group {
    const accumulators = this.#calls.map((call) => accumulator(call.fn, this.#retracts))
    const group = { id, keys, weight: 0, accumulators, shown: undefined, changed: false }
    groups.set(id, group)
    return group
  }
}

export function resultOf(group: Group): Row {
  return group.keys.concat(group.accumulators.map((each) => each.result()))
}

/** In order of their keys, so that the order does not depend on where the operator ran. */
export function resultsOf(groups: Groups): Row[] {
  return [...groups.values()].map(resultOf).sort(ASCENDING)
}

export function saveGroups(groups: Groups): SavedGroup[] {
  return [...groups.values()].map(({ id, keys, weight, accumulators }) => [
    id,
    keys,
    weight,
    accumulators.map((each) => each.save()),
  ])
}
