import type { FromItem, Query, Term } from './description.ts'
import type { Random } from './random.ts'
import { BASE_SOURCES, type Source } from './sources.ts'
import { call, type Terms } from './terms.ts'

const MAX_NESTING = 2
/** A query has exponentially many cuts, and each one is run. */
const MAX_RELATIONS = 6

/** Slide and size in seconds. */
const WINDOWS = [
  [2, 2],
  [5, 5],
  [10, 10],
  [2, 6],
  [5, 10],
  [4, 6],
  [3, 10],
  [5, 7],
]

/** What the reader of a query needs it to be. */
interface Wanted {
  kind: Source['kind']
  timed?: boolean
  /** State that depends on all history lives on the edge, so nothing before it may read a local table. */
  edgeOnly?: boolean
}

interface Shape {
  reads: Source['kind']
  group?: 'running' | 'window'
  top?: boolean
}

const SHAPES: Record<Source['kind'], Shape[]> = {
  events: [{ reads: 'events' }, { reads: 'events', group: 'window' }],
  table: [
    { reads: 'table' },
    { reads: 'table' },
    { reads: 'table', group: 'running' },
    { reads: 'table', group: 'running' },
    { reads: 'table', top: true },
    { reads: 'table', group: 'running', top: true },
    { reads: 'events', group: 'running' },
    { reads: 'events', group: 'running', top: true },
    { reads: 'events', top: true },
    { reads: 'events', group: 'window', top: true },
  ],
}

/** Generates a query that the compiler must accept, and the named queries that it reads. */
export class Queries {
  /** Each after those that it reads. */
  readonly descriptions: Query[] = []
  readonly #random: Random
  readonly #terms: Terms
  readonly #named: Source[] = []
  #relations = 0

  constructor(random: Random, terms: Terms) {
    this.#random = random
    this.#terms = terms
  }

  generate(wanted: Wanted, depth = 0): Source {
    const random = this.#random
    const shape = random.pick(SHAPES[wanted.kind])
    const windowed = shape.group === 'window'
    const edgeOnly = wanted.edgeOnly || (shape.reads === 'events' && wanted.kind === 'table')
    const driver = this.#source(
      { kind: shape.reads, timed: wanted.timed || windowed, edgeOnly: edgeOnly || windowed },
      depth,
    )
    const sources = [driver]
    for (let joins = random.pick(depth === 0 ? [0, 1, 1, 1, 2, 2] : [0, 0, 1]); joins > 0; joins--) {
      if (this.#relations < MAX_RELATIONS) sources.push(this.#source({ kind: 'table', edgeOnly }, depth))
    }
    // The driving input need not be written first.
    if (sources.length > 1 && random.chance(0.15)) sources.unshift(...sources.splice(1, 1))

    const scopes = sources.map((source, i) =>
      source.columns.map((column): Term => ({ is: 'column', alias: `r${i}`, ...column })),
    )
    const from = sources.map((source, i) => this.#fromItem(source, i, scopes))
    const where = this.#conditions(random.chance(0.5) ? scopes.flat() : random.pick(scopes), 0.45)
    const { group, scope, select } = shape.group
      ? this.#grouped(scopes.flat(), scopes[sources.indexOf(driver)], windowed)
      : { group: undefined, scope: scopes.flat(), select: [] as Term[] }
    select.push(...random.list(1, 3, () => this.#terms.any(scope, 0.55)))
    const joinable = scope.filter((term) => term.domain)
    if (depth > 0 && joinable.length > 0) select.push(random.pick(joinable))

    const ordered = shape.top || (wanted.kind === 'table' && random.chance(0.3))
    const order = ordered ? random.list(1, 2, () => this.#sortKey(select, scope)) : []
    const top = shape.top ? { limit: random.int(1, 5), offset: random.pick([0, 0, 0, 1, 2]) } : undefined
    if (depth === 0 && !ordered && random.chance(0.15)) select.push(this.#terms.inexact(scope))

    const name = `q${this.descriptions.length}`
    this.descriptions.push({ name, from, where, ...(group && { group }), select, order, ...(top && { top }) })
    const result = {
      name,
      columns: select.map(({ type, domain }, i) => ({ name: `c${i}`, type, ...(domain && { domain }) })),
      kind: wanted.kind,
      timed: wanted.kind === 'events' && driver.timed,
      local: sources.some((source) => source.local),
    }
    this.#named.push(result)
    return result
  }

  #source(wanted: Wanted, depth: number): Source {
    const random = this.#random
    const fits = ({ kind, timed, local }: Source) =>
      kind === wanted.kind && (timed || !wanted.timed) && !(local && wanted.edgeOnly)
    this.#relations++
    // Reading a named query a second time makes the plan a graph and not a tree.
    if (this.#named.some(fits) && random.chance(0.3)) return random.pick(this.#named.filter(fits))
    const nests = depth < MAX_NESTING && this.#relations < MAX_RELATIONS && random.chance(0.25)
    return nests ? this.generate(wanted, depth + 1) : random.pick(BASE_SOURCES.filter(fits))
  }

  #fromItem(source: Source, at: number, scopes: Term[][]): FromItem {
    const random = this.#random
    const item = { source: source.name, alias: `r${at}`, outer: false, on: [] }
    if (at === 0) return item
    const left = scopes.slice(0, at).flat()
    const keys = scopes[at].flatMap((right) => {
      const partners = left.filter(({ domain }) => domain && domain === right.domain)
      if (partners.length === 0) return []
      const sides = [random.pick(partners), right]
      const computed = right.type === 'text' && random.chance(0.1)
      return call('{0} = {1}', ...(computed ? sides.map((side) => call('lower({0})', side)) : sides))
    })
    const on = [
      ...keys.filter((_, i) => random.chance(i === 0 ? 0.9 : 0.2)),
      ...this.#conditions([...left, ...scopes[at]], 0.35),
    ]
    return { ...item, on, outer: source.kind === 'table' && on.length > 0 && random.chance(0.45) }
  }

  #grouped(input: Term[], driving: Term[], windowed: boolean) {
    const random = this.#random
    // Grouping by the join's columns and aggregating only the driver lets a local join move past the aggregate.
    const byJoinColumns = random.chance(0.35)
    const keys = byJoinColumns
      ? [...driving.filter((term) => term.domain), ...random.list(0, 1, () => this.#terms.any(input, 0.7))]
      : random.list(0, 2, () => this.#terms.any(input, 0.7))
    const calls = random.list(1, 3, () => this.#terms.aggregate(byJoinColumns ? driving : input))
    const edges = (['window_start', 'window_end'] as const).map(
      (edge): Term => ({ is: 'window', edge, type: 'timestamp' }),
    )
    const scope = [...keys, ...calls, ...(windowed ? edges : [])]
    const [slideMs, sizeMs] = random.pick(WINDOWS).map((seconds) => seconds * 1000)
    return {
      group: {
        keys,
        ...(windowed && { window: { slideMs, sizeMs } }),
        having: this.#conditions(scope, 0.25),
      },
      scope,
      select: [...(windowed && random.chance(0.7) ? [random.pick(edges)] : []), ...calls],
    }
  }

  #conditions(scope: Term[], chance: number): Term[] {
    if (!this.#random.chance(chance)) return []
    return Array.from({ length: this.#random.pick([1, 1, 1, 2]) }, () => this.#terms.condition(scope))
  }

  #sortKey(select: Term[], scope: Term[]): Query['order'][number] {
    const random = this.#random
    const term = random.chance(0.7) ? random.pick(select) : this.#terms.any(scope, 0.6)
    const nulls = random.pick([undefined, undefined, 'FIRST', 'LAST'] as const)
    return { term, descending: random.chance(0.5), ...(nulls && { nulls }) }
  }
}
