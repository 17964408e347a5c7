import type { TopKSpec } from '../graph/plan.ts'
import type { Row } from '../schema.ts'
import { consolidate, difference } from './bag.ts'
import { type Batch, EMPTY, type Operator } from './operator.ts'
import { rowOrder } from './order.ts'

/** Past this many inserts in a step, one sort is cheaper than splicing each row in. */
const SPLICE_LIMIT = 64

/**
 * ORDER BY … LIMIT. Over a table it keeps every row in order, since a delete lets the next one in.
 * Over events nothing leaves, so it keeps only the rows up to the limit.
 */
export function topK(spec: TopKSpec): Operator {
  const compare = rowOrder(spec.order)
  const end = spec.offset + spec.limit
  const capacity = spec.over === 'events' ? end : Infinity
  let sorted: Row[] = []

  const shown = (): Batch => ({ rows: sorted.slice(spec.offset, end) })

  function positionOf(row: Row): number {
    let low = 0
    let high = sorted.length
    while (low < high) {
      const middle = (low + high) >>> 1
      if (compare(sorted[middle], row) < 0) low = middle + 1
      else high = middle
    }
    return low
  }

  return {
    step([input]) {
      if (input.rows.length === 0 || spec.limit === 0) return EMPTY
      const { rows, weights } = consolidate(input)
      const before = shown()
      const inserts: Row[] = []
      for (let i = 0; i < rows.length; i++) {
        const weight = weights ? weights[i] : 1
        if (weight < 0) sorted.splice(positionOf(rows[i]), -weight)
        else if (sorted.length < capacity || compare(rows[i], sorted[capacity - 1]) < 0) {
          for (let copies = Math.min(weight, capacity); copies > 0; copies--) inserts.push(rows[i])
        }
      }
      if (inserts.length > SPLICE_LIMIT) sorted = sorted.concat(inserts).sort(compare)
      else for (const row of inserts) sorted.splice(positionOf(row), 0, row)
      if (sorted.length > capacity) sorted.length = capacity
      return difference(before, shown())
    },
    keyframe: shown,
    state: {
      size: () => sorted.length,
      save: () => [...sorted],
      load(saved) {
        sorted = [...(saved as Row[])]
      },
    },
  }
}
