import type { Cut } from '../../graph/cuts.ts'
import type { PlanNode } from '../../graph/plan.ts'
import type { ChannelKey } from '../peers.ts'

export interface PrefixQuery {
  id: number
  /** What the edge computes for it: all that is not tied to a local table, or off the air just its running state. */
  roots: number[]
  /** Absent while nobody listens. */
  cut?: Cut
}

/** What one Prefix is to run, as the Catalog hands it out. */
export interface PrefixPlan {
  format: number
  channel: ChannelKey
  id: number
  version: number
  nodes: PlanNode[]
  queries: PrefixQuery[]
}
