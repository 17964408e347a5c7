import { type Cut, sameCut } from '../../graph/cuts.ts'
import { type Algorithm, place } from '../../placement/algorithms.ts'
import { broadcastBytes, energy } from '../../placement/energy.ts'
import { joules } from '../../placement/profiles.ts'
import type { Placement } from '../../placement/workload.ts'
import type { Model } from './model.ts'

/** A move must repay its keyframes within this long. */
const PAYBACK_MS = 600_000
/** Keeps a search within a cron's processor time. */
const SEARCH_BUDGET = 3_000_000

export interface Move {
  query: number
  cut: Cut
}

export interface Decision {
  moves: Move[]
  /** By query id, why a query that the algorithm would move stays. */
  held: Record<number, string>
}

/** The size of each move's keyframe, or null where it would be too large. All are in one prefix. */
export type KeyframeSizes = (prefix: number, moves: Move[]) => Promise<(number | null)[]>

/**
 * Runs the algorithm, and keeps the moves that are worth making. Queries in one prefix move together,
 * since their cuts share segments. `server-ops` and `client-ops` are orders, and are not weighed.
 */
export async function decide(
  model: Model,
  algorithm: Algorithm,
  ticksPerMs: number,
  keyframeSizes: KeyframeSizes,
): Promise<Decision> {
  const { workload, queries } = model
  const fixed = algorithm === 'server-ops' ? 'latest' : algorithm === 'client-ops' ? 'earliest' : undefined
  const target = fixed ? model.extreme(fixed) : place(workload, algorithm, SEARCH_BUDGET)
  const byPrefix = new Map<number, number[]>()
  for (const [position, { query }] of queries.entries()) {
    if (sameCut(query.cut, model.cutOf(target[position]))) continue
    byPrefix.set(query.prefix, [...(byPrefix.get(query.prefix) ?? []), position])
  }

  const inBytes = algorithm === 'data-min-cut'
  const cost = (placement: Placement): number => (inBytes ? broadcastBytes : energy)(workload, placement)
  const joulesPerByte = queries.map(() => 0)
  for (const { size, profile, queries: positions } of workload.cohorts) {
    for (const position of positions)
      joulesPerByte[position] += size * joules(profile, { bytes: 1, powerUps: 0, cycles: 0 })
  }

  const decision: Decision = { moves: [], held: {} }
  const moveOf = (position: number): Move => ({
    query: queries[position].query.id,
    cut: model.cutOf(target[position]),
  })
  let placement = model.current
  for (const [prefix, positions] of byPrefix) {
    const sizes = await keyframeSizes(prefix, positions.map(moveOf))
    const candidate = [...placement]
    const movable: Move[] = []
    let price = 0
    for (const [i, position] of positions.entries()) {
      const bytes = sizes[i]
      if (bytes === null) {
        decision.held[moveOf(position).query] = 'The keyframe for a better cut would be too large.'
        continue
      }
      candidate[position] = target[position]
      movable.push(moveOf(position))
      price += bytes * (inBytes ? 1 : joulesPerByte[position])
    }
    if (fixed || (cost(placement) - cost(candidate)) * ticksPerMs * PAYBACK_MS > price) {
      placement = candidate
      decision.moves.push(...movable)
    } else {
      for (const { query } of movable)
        decision.held[query] = 'Another cut would not repay its keyframe within ten minutes.'
    }
  }
  return decision
}
