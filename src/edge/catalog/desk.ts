import type { CutAt } from '../../graph/cuts.ts'
import { pinsOf, type QueryShape } from '../../graph/pins.ts'
import { graphOf, isSource, type Output, PLAN_FORMAT, type PlanNode } from '../../graph/plan.ts'
import { compile, type LocalTable } from '../../sql/compile.ts'
import { beyond } from '../../subscription/abilities.ts'
import { keyingsOf } from '../../subscription/keying.ts'
import type { Abilities, PhonePlan, QueryRequest } from '../../subscription/messages.ts'
import type { Allowance } from './allowance.ts'
import type { Lease, Leases } from './leases.ts'
import type { Parts } from './parts.ts'
import type { Query } from './queries.ts'
import { current } from './tables.ts'

/** A phone's terms. `namedOnly` is the listen scope. */
export type Terms = Omit<Lease, 'queries' | 'expires'> & {
  leaseMs: number
  namedOnly: boolean
  allowance?: Allowance
}

export type Wanted = Omit<QueryRequest, 'tables'> & { tables?: LocalTable[]; abilities?: Abilities }

/** To add a query to a phone's lease, or to renew that for exactly some queries. */
export type PhoneCall = { terms: Terms } & ({ wanted: Wanted; cutAt: CutAt } | { queries: number[] })

export interface PhoneAnswer {
  /** The Catalog's, if the call has changed what is to be on the air or who hears it. */
  version?: number
  plan?: PhonePlan
  air?: { query: number; prefix: { id: number; version: number } }
  /** Those of a renewal's that are on the air. */
  queries?: number[]
}

/** Answers one batch of phones' calls. A query that many of them ask for is compiled once. */
export class Desk {
  readonly #parts: Parts
  readonly #leases: Leases
  readonly #now: number
  readonly #known = new Map<string, { plan: PhonePlan; query?: Query }>()

  constructor(parts: Parts, leases: Leases, now: number) {
    this.#parts = parts
    this.#leases = leases
    this.#now = now
  }

  answer(call: PhoneCall): PhoneAnswer {
    return 'wanted' in call
      ? this.#subscribe(call.wanted, call.terms, call.cutAt)
      : this.#renew(call.queries, call.terms)
  }

  #subscribe(wanted: Wanted, terms: Terms, cutAt: CutAt): PhoneAnswer {
    const { queries, graph, store } = this.#parts
    const key = JSON.stringify(wanted)
    const known = this.#known.get(key)
    const { plan, query } =
      known && (!known.query || queries.get(known.query.id))
        ? known
        : this.#intern(wanted, cutAt, terms.allowance)
    if (query) this.#lease(terms, [...(this.#leases.get(terms.client)?.queries ?? []), query.id])
    // Only now, since a lease that is refused takes the new query with it.
    this.#known.set(key, { plan, query })
    if (!query) return { plan }
    const prefix = { id: query.prefix, version: graph.versionOf(query.prefix) as number }
    return { plan, air: { query: query.id, prefix }, version: current(store, 'version') }
  }

  #intern(wanted: Wanted, cutAt: CutAt, allowance?: Allowance): { plan: PhonePlan; query?: Query } {
    const { names, queries, definitions } = this.#parts
    const text =
      wanted.name === undefined ? { sql: wanted.sql ?? '', tables: wanted.tables } : names.query(wanted.name)
    const compiled = compile(text, names, wanted.params ?? {})
    const unknown = beyond(wanted.abilities, compiled.nodes, compiled)
    const shared = queries.intern(compiled, definitions.originOf(compiled, text), cutAt, unknown, allowance)
    return {
      plan: phonePlan(shared?.nodes ?? compiled.nodes, shared?.query ?? compiled, compiled.output),
      query: shared?.query,
    }
  }

  #renew(ids: number[], terms: Terms): PhoneAnswer {
    const { queries, store } = this.#parts
    const before = current(store, 'version')
    const allowed = ids.filter((id) => {
      const query = queries.get(id)
      return query && query.listeners > 0 && (query.isNamed || !terms.namedOnly)
    })
    this.#lease(terms, allowed)
    const version = current(store, 'version')
    return { queries: allowed, version: version > before ? version : undefined }
  }

  #lease({ client, profile, listening, freshMs, leaseMs }: Terms, queries: number[]): void {
    this.#leases.put(
      { client, profile, listening, freshMs, queries, expires: this.#now + leaseMs },
      this.#now,
    )
  }
}

/** Pinned nodes are left out: a phone never runs them, and a private query's are not its business. */
function phonePlan(nodes: PlanNode[], shape: QueryShape, output: Output): PhonePlan {
  const graph = graphOf(nodes)
  const pins = pinsOf(graph, shape)
  return {
    format: PLAN_FORMAT,
    nodes: nodes.filter(({ id }) => (pins.get(id) ?? 'local') === 'local'),
    root: shape.root,
    output,
    operators: nodes.filter((node) => !isSource(node)).length,
    keyings: keyingsOf(graph, shape.root, pins),
  }
}
