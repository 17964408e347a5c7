import { LIMITS } from '../../limits.ts'

/** A stream's notion of time. Nulls mean that no event has set it yet. */
export interface EventTime {
  /** The watermark as last logged. */
  watermark: number | null
  /** The watermark and the clock as the last batch left them. */
  settled: number | null
  settledAt: number
}

export const NO_TIME: EventTime = { watermark: null, settled: null, settledAt: 0 }

/** After `idleMs` of silence the watermark goes on at the clock's pace. */
export function idleWatermark(
  { watermark, settled, settledAt }: EventTime,
  idleMs: number,
  now: number,
): number {
  if (settled === null || watermark === null) return -Infinity
  return Math.max(watermark, settled + Math.max(0, now - settledAt - idleMs))
}

/** When silence will have brought the watermark to `target`. */
export function idleReaches(
  { settled, settledAt }: EventTime,
  idleMs: number,
  target: number,
): number | null {
  return settled === null ? null : settledAt + idleMs + (target - settled)
}

/** The watermark after a batch with these event times. An event far in the future does not count. */
export function watermarkAfter(
  before: number,
  times: Iterable<number>,
  latenessMs: number,
  now: number,
): number {
  let watermark = before
  for (const time of times)
    if (time <= now + LIMITS.futureMs) watermark = Math.max(watermark, time - latenessMs)
  return watermark
}

export function orNull(time: number): number | null {
  return Number.isFinite(time) ? time : null
}
