import { Problem } from '../problem.ts'
import type { Row } from '../schema.ts'

/** What crosses one edge of the graph in one step. Neither a batch nor its rows are ever changed. */
export interface Batch {
  rows: Row[]
  /** How many copies of each row enter (positive) or leave (negative). Absent means one each. */
  weights?: number[]
  /** On events only: event time has reached this, after these rows. */
  watermark?: number
}

export const EMPTY: Batch = { rows: [] }

/** The whole contract. The same operators run on the edge and on the phone. */
export interface Operator {
  /** Takes one step's batch for each port. Tables change first, then events come, then the watermark. */
  step(inputs: Batch[]): Batch
  /** On the edge only: work that has to wait for something. It is awaited before `step`, with the same inputs. */
  prepare?(inputs: Batch[]): Promise<void>
  /** Present on operators that keep anything between steps. */
  readonly state?: State
  /** The keyframe of the output, where the operator knows it without seeing its input again. */
  keyframe?(): Batch
  /** The watermark on a port at which it next has something to give or to let go. */
  due?(port: number): number
}

export interface State {
  /** Rows or groups held. */
  size(): number
  /** Plain JSON, which `load` takes on a new operator. */
  save(): unknown
  load(saved: unknown): void
}

export interface OperatorOptions {
  /** The watermark of the keyframe that starts the operator. Windows before the newest closed one are past. */
  openAt?: number
  /** The most rows that one step may give. It is read at each step. */
  maxStepRows?: number
}

/** An input that has no watermark holds nothing back. */
export function leastWatermark(inputs: Batch[]): number | undefined {
  const known = inputs.flatMap(({ watermark }) => watermark ?? [])
  return known.length > 0 ? Math.min(...known) : undefined
}

export function checkStepRows(rows: number, { maxStepRows = Infinity }: OperatorOptions, what: string): void {
  if (rows <= maxStepRows) return
  throw new Problem(
    'limit-exceeded',
    `A ${what} gave more than ${maxStepRows} rows in one step. Filter its input, or narrow it.`,
  )
}
