import type { ProblemBody } from '../../problem.ts'
import type { Progress } from './intake.ts'
import type { Outlets } from './outlets.ts'

/** All that changes from step to step, stored as one record. */
export interface Head extends Progress {
  step: number
  /** By segment id, the last step that had that segment. */
  lastSteps: Record<number, number>
  /** By query id. A failed query stays stopped until the plan drops it or resumes it. */
  failed: Record<number, ProblemBody>
  /** By node id, the time from which a checkpointed operator counts. */
  since: Record<number, number>
  /** The rows and groups that its operators hold. */
  rows?: number
  outlets: Outlets
  /** The number of the last delivery. */
  delivered: number
  /** The streams that it has begun at their first event, and so must not begin there again. */
  begun: number[]
}

export function firstHead(): Head {
  const nothing = { positions: {}, lastSteps: {}, failed: {}, since: {}, outlets: {}, begun: [] }
  return { step: 0, time: 0, delivered: 0, ...nothing }
}

export function only<T>(byId: Record<number, T>, wanted: { has(id: number): boolean }): Record<number, T> {
  return Object.fromEntries(Object.entries(byId).filter(([id]) => wanted.has(Number(id))))
}
