import { GraphBuilder } from '../graph/builder.ts'
import { type Graph, isSource, nodeOf, type Output, type PlanNode } from '../graph/plan.ts'
import type { Name } from './ast.ts'
import { ExpressionBinder, type Params } from './bind-expression.ts'
import type { Source, Stamp } from './bound.ts'
import { checkOperators, checkSealed } from './checks.ts'
import { located, sqlError } from './error.ts'
import { isExact } from './linear.ts'
import { lookUp, type NamedQuery, type Namespace, type QueryText } from './namespace.ts'
import { parse } from './parse.ts'
import { querySource } from './query-source.ts'
import { localSource, streamSource } from './sources.ts'
import { columnType } from './types.ts'

export type { LocalTable, Namespace, QueryText, StreamEntry } from './namespace.ts'

export interface CompiledQuery {
  nodes: PlanNode[]
  root: number
  output: Output
  /** The roots of named queries that read private streams. Nothing before them may be broadcast. */
  sealed: number[]
  /** The named queries that were inlined, the query itself included if it is one. */
  named: string[]
  parameters: string[]
  /** By stream id, how many columns the text itself saw. */
  seen: Record<number, number>
  /** The columns that tell when the result's events happened. */
  stamps: Stamp[]
}

const MAX_NESTING = 16

/** Text to plan. With no `params`, a query is only checked, and its parameters stand for NULL. */
export function compile(query: QueryText, namespace: Namespace, params?: Params): CompiledQuery {
  return new Compilation(namespace, params).run(query)
}

/** Binds every text first, from the sources up. Then it plans from the root down, as each reader says what it needs. */
class Compilation {
  readonly #namespace: Namespace
  readonly #binder: ExpressionBinder
  readonly #graph = new GraphBuilder()
  readonly #sealed = new Set<number>()
  readonly #named = new Set<string>()
  readonly #seen: Record<number, number> = {}
  /** The queries being inlined, outermost first. */
  readonly #path: (string | undefined)[] = []
  #nextId = 0
  #resolved = 0
  #planned = 0

  constructor(namespace: Namespace, params: Params | undefined) {
    this.#namespace = namespace
    this.#binder = new ExpressionBinder(params)
  }

  run(query: QueryText): CompiledQuery {
    const { kind, columns, order, plan, timed, stamps } = this.#text(query, undefined)
    const { nodes, idOf } = renumbered(this.#graph.nodes, plan({ timed: false, width: columns.length }).node)
    return {
      nodes,
      root: nodes.length - 1,
      output: { kind, columns: columns.map(({ name, type }) => ({ name, type: columnType(type) })), order },
      sealed: [...this.#sealed].map(idOf).sort((a, b) => a - b),
      named: [...this.#named].sort(),
      parameters: [...new Set(this.#binder.parameters)],
      seen: this.#seen,
      stamps: timed ? stamps : [],
    }
  }

  /** `label` names the text in errors. */
  #text(text: QueryText, label: string | undefined): Source {
    if (text.name !== undefined) this.#named.add(text.name)
    this.#path.push(text.name)
    const usesBefore = this.#binder.parameters.length
    const secrets: Name[] = []
    const source = located(text.sql, label, () => {
      const query = parse(text.sql)
      const bound = querySource(query, {
        binder: this.#binder,
        graph: this.#graph,
        newId: () => this.#nextId++,
        resolve: (name, common) => this.#resolve(name, text, common, secrets),
        spend: (at) => checkOperators(++this.#planned, at),
      })
      if (secrets.length > 0)
        checkSealed(bound, query, secrets[0], this.#binder.parameters.length > usesBefore)
      return bound
    })
    this.#path.pop()
    return {
      ...source,
      // The time may need a hidden column, which is broadcast. If it is selected too, that tells only who was late.
      timed: source.timed && (secrets.length === 0 || source.stamps.some(isExact)),
      plan: (needs) => {
        const planned = located(text.sql, label, () => source.plan(needs))
        if (secrets.length > 0) this.#sealed.add(planned.node)
        return planned
      },
    }
  }

  #resolve(name: Name, within: QueryText, common: string[], secrets: Name[]): Source {
    checkOperators(++this.#resolved, name.at)
    const entry = lookUp(name, within, this.#namespace, common)
    if ('table' in entry) return localSource(entry.table, this.#graph)
    if ('query' in entry) return this.#inlined(entry.query, name)
    const { id, schema } = entry.stream
    if (entry.stream.private) secrets.push(name)
    const columns = schema.columns.slice(0, within.seen?.[id])
    if (this.#path.length === 1) this.#seen[id] = columns.length
    return streamSource({ ...entry.stream, schema: { ...schema, columns } }, this.#graph)
  }

  #inlined(query: NamedQuery, { at }: Name): Source {
    if (!this.#path.includes(query.name) && this.#path.length <= MAX_NESTING)
      return this.#text(query, query.name)
    const chain = [...this.#path.filter(Boolean), query.name].join(' → ')
    throw sqlError(at, `Named queries may not read themselves or nest over ${MAX_NESTING} deep: ${chain}.`)
  }
}

/** Numbers nodes by the shape of the plan, sources first, and not by the order in which FROM named them. */
function renumbered(graph: Graph, root: number): { nodes: PlanNode[]; idOf(id: number): number } {
  const found = new Set<PlanNode>()
  const visit = (id: number): void => {
    const node = nodeOf(graph, id)
    if (found.has(node)) return
    node.inputs.forEach(visit)
    found.add(node)
  }
  visit(root)
  const order = [...found].sort((a, b) => Number(isSource(b)) - Number(isSource(a)))
  const idOf = (old: number): number => order.findIndex(({ id }) => id === old)
  return { nodes: order.map((node, id) => ({ ...node, id, inputs: node.inputs.map(idOf) })), idOf }
}
