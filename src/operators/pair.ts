import type { Expr, PairSpec } from '../graph/plan.ts'
import { LIMITS } from '../limits.ts'
import type { Row, Value } from '../schema.ts'
import { expand } from './bag.ts'
import { compileExpr, compileJoinKey, type Evaluate } from './expression.ts'
import { PAIRS_PER_ROW } from './join.ts'
import {
  type Batch,
  checkStepRows,
  EMPTY,
  leastWatermark,
  type Operator,
  type OperatorOptions,
} from './operator.ts'
import { Timeline } from './timeline.ts'

interface Held {
  row: Row
  key: Value
  time: number
  matched: boolean
}

type Saved = [row: Row, matched: boolean][]

/**
 * Joins two streams of events whose times lie within a bound of each other. A pair is given when its
 * second event comes. An event is kept until the other side's watermark has passed its last possible
 * partner; an outer join gives a left event that had none at that moment. Late events take no part.
 */
export function pair(spec: PairSpec, options: OperatorOptions): Operator {
  const left = new Side(spec.leftKeys, spec.leftTime, spec.mostMs)
  const right = new Side(spec.rightKeys, spec.rightTime, -spec.leastMs)
  const on = spec.on && compileExpr(spec.on)
  const padding: Row = new Array(spec.rightWidth).fill(null)
  let watermarks: (number | null)[] = [null, null]

  /**
   * The port whose watermark lets a side's events go. A stream that was never written to holds no
   * result back, and its partners wait for it only while they are few.
   */
  function releasedBy(side: Side): number {
    const own = side === left ? 0 : 1
    const waits = side.size <= LIMITS.unpairedRows && !(spec.outer && side === left)
    return watermarks[1 - own] !== null || waits ? 1 - own : own
  }

  const release = (side: Side): Held[] => side.release(watermarks[releasedBy(side)] ?? -Infinity)

  return {
    step(inputs) {
      const rows: Row[] = []
      let tried = 0
      const meet = (a: Held, b: Held): void => {
        checkStepRows(++tried / PAIRS_PER_ROW, options, 'join')
        if (b.time - a.time < spec.leastMs || b.time - a.time > spec.mostMs) return
        const joined = a.row.concat(b.row)
        if (on && on(joined) !== true) return
        a.matched = true
        checkStepRows(rows.push(joined), options, 'join')
      }
      for (const b of right.addAll(inputs[1])) for (const a of left.under(b.key)) meet(a, b)
      for (const a of left.addAll(inputs[0])) for (const b of right.under(a.key)) meet(a, b)

      watermarks = watermarks.map((before, port) => inputs[port].watermark ?? before)
      release(right)
      for (const { row, matched } of release(left)) if (spec.outer && !matched) rows.push(row.concat(padding))
      return { rows, watermark: leastWatermark(inputs) }
    },
    keyframe: () => EMPTY,
    due: (port) =>
      Math.min(...[left, right].map((side) => (releasedBy(side) === port ? side.due : Infinity))),
    state: {
      size: () => left.size + right.size,
      save: () => [watermarks, left.save(), right.save()],
      load(state) {
        const saved = state as [(number | null)[], Saved, Saved]
        watermarks = saved[0]
        for (const [row, matched] of saved[1]) left.add(row, matched)
        for (const [row, matched] of saved[2]) right.add(row, matched)
      },
    },
  }
}

/** One input's events, in order of arrival. */
class Side {
  readonly #all = new Set<Held>()
  readonly #byKey = new Map<Value, Set<Held>>()
  readonly #byTime = new Timeline<Held[]>(() => [])
  readonly #keyOf: Evaluate
  readonly #timeOf: Evaluate
  /** How much later than an event its last partner can be. */
  readonly #reachMs: number

  constructor(keys: Expr[], time: Expr, reachMs: number) {
    this.#keyOf = compileJoinKey(keys)
    this.#timeOf = compileExpr(time)
    this.#reachMs = reachMs
  }

  get size(): number {
    return this.#all.size
  }

  get due(): number {
    return this.#byTime.earliest + this.#reachMs + 1
  }

  under(key: Value): Iterable<Held> {
    return (key !== null && this.#byKey.get(key)) || []
  }

  addAll(batch: Batch): Held[] {
    return expand(batch).flatMap((row) => this.add(row, false) ?? [])
  }

  add(row: Row, matched: boolean): Held | undefined {
    const time = this.#timeOf(row) as number | null
    if (time === null) return undefined
    const held = { row, key: this.#keyOf(row), time, matched }
    this.#all.add(held)
    this.#byKey.set(held.key, (this.#byKey.get(held.key) ?? new Set<Held>()).add(held))
    this.#byTime.at(time).push(held)
    return held
  }

  /** Gives up the events that nothing from `watermark` on can meet. */
  release(watermark: number): Held[] {
    const released = this.#byTime.takeBefore(watermark - this.#reachMs).flat()
    for (const held of released) {
      const ofKey = this.#byKey.get(held.key) as Set<Held>
      this.#all.delete(held)
      ofKey.delete(held)
      if (ofKey.size === 0) this.#byKey.delete(held.key)
    }
    return released
  }

  save(): Saved {
    return [...this.#all].map(({ row, matched }) => [row, matched])
  }
}
