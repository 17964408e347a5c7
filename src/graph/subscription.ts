import type { Listening } from '../placement/profiles.ts'
import type { Declaration } from '../schema.ts'
import type { Output, PlanNode } from './plan.ts'

// What a phone and the edge say to each other in JSON.

export type TableDeclaration = Omit<Declaration, 'time'>

export interface Listener {
  profile: string
  /** By default, what suits the channel's organization. */
  listening?: Listening
}

/** Exactly one of `sql` and `name`. `tables` are the shapes of the local tables that `sql` names, never their rows. */
export interface QueryRequest {
  sql?: string
  name?: string
  params?: Record<string, unknown> | unknown[]
  tables?: Record<string, TableDeclaration>
}

/** All that a phone needs to run a query wherever it is cut. The keyframe says where that is. */
export interface PhonePlan {
  format: number
  /** The nodes that may run on a phone. */
  nodes: PlanNode[]
  root: number
  output: Output
  /** How many operators the query has in all. */
  operators: number
}

export interface Subscription {
  plan: PhonePlan
  /** Absent when the query reads only local tables. */
  air?: {
    query: number
    prefix: number
    incarnation: string
    /** Every step after a keyframe that is fetched from now on is in this cycle or a later one. */
    cycle: number
    listening: Listening
    leaseMs: number
  }
}
