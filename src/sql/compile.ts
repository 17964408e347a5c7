import { GraphBuilder } from '../graph/builder.ts'
import { dependsOnLocal } from '../graph/pins.ts'
import { type Graph, isSource, nodeOf, type Output, type PlanNode, upstream } from '../graph/plan.ts'
import type { Name } from './ast.ts'
import { bind, isGrouped, isWindow } from './bind.ts'
import { ExpressionBinder, type Params } from './bind-expression.ts'
import type { BoundQuery, Source } from './bound.ts'
import { checkOperators, checkSealed, checkSides } from './checks.ts'
import { located, sqlError } from './error.ts'
import { exportTime } from './export-time.ts'
import { lower } from './lower.ts'
import { type Entry, lookUp, type Namespace, type QueryText } from './namespace.ts'
import { parse } from './parse.ts'
import { rewrite } from './rewrite.ts'
import { clockRelation, localSource, streamSource } from './sources.ts'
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
}

const MAX_NESTING = 16

/** Text to plan. With no `params`, a query is only checked, and its parameters stand for NULL. */
export function compile(query: QueryText, namespace: Namespace, params?: Params): CompiledQuery {
  return new Compilation(namespace, params).run(query)
}

type Subplan = Source & Pick<BoundQuery, 'order'>

class Compilation {
  readonly #namespace: Namespace
  readonly #binder: ExpressionBinder
  readonly #graph = new GraphBuilder()
  readonly #sealed = new Set<number>()
  readonly #named = new Set<string>()
  /** The queries being inlined, outermost first. */
  readonly #path: (string | undefined)[] = []
  #sources = 0

  constructor(namespace: Namespace, params: Params | undefined) {
    this.#namespace = namespace
    this.#binder = new ExpressionBinder(params)
  }

  run(query: QueryText): CompiledQuery {
    const { node, kind, columns, order } = located(query.sql, undefined, () => this.#query(query, false))
    const { nodes, idOf } = renumbered(this.#graph.nodes, node)
    return {
      nodes,
      root: idOf(node),
      output: { kind, columns: columns.map(({ name, type }) => ({ name, type: columnType(type) })), order },
      sealed: [...this.#sealed].map(idOf).sort((a, b) => a - b),
      named: [...this.#named].sort(),
      parameters: [...new Set(this.#binder.parameters)],
    }
  }

  /** `timed` says that a window further on needs the time of this query's rows. */
  #query(query: QueryText, timed: boolean): Subplan {
    if (query.name !== undefined) this.#named.add(query.name)
    this.#path.push(query.name)
    const select = parse(query.sql)
    const usesBefore = this.#binder.parameters.length
    const needsTime = select.groupBy.some(isWindow) || (timed && !select.limit && !isGrouped(select))
    const names = select.from.map(({ name }) => name)
    const entries = names.map((name) => lookUp(name, query, this.#namespace))
    const sources = entries.map((entry, i) => this.#source(entry, names[i], needsTime))
    const secret = names.find((_, i) => 'stream' in entries[i] && entries[i].stream.private)

    const bound = bind(select, sources, this.#binder)
    if (secret) checkSealed(bound, select, secret, this.#binder.parameters.length > usesBefore)
    const subplan = this.#plan(bound, timed, secret !== undefined)
    checkOperators(upstream(this.#graph.nodes, [subplan.node]).length, 0)
    checkSides(this.#graph.nodes, subplan.node, select)
    if (secret) this.#sealed.add(subplan.node)
    this.#path.pop()
    return subplan
  }

  #plan(bound: BoundQuery, timed: boolean, sealed: boolean): Subplan {
    const { columns, order, top } = bound
    const { outputs = bound.outputs, time, timeShownBy } = timed && !top ? exportTime(bound, sealed) : {}
    const pipeline = rewrite({ ...bound, outputs }, () => clockRelation(bound, this.#graph))
    let { node, kind } = lower(pipeline, this.#graph)
    if (top) {
      node = this.#graph.add({ op: 'top-k', over: kind, order, ...top }, 'table', [node])
      kind = 'table'
    }
    const local = dependsOnLocal(this.#graph.nodes, node)
    return { node, kind, columns, width: outputs.length, time, timeShownBy, local, order }
  }

  #source(entry: Entry, name: Name, timed: boolean): Source {
    checkOperators(++this.#sources, name.at)
    if ('table' in entry) return localSource(entry.table, this.#graph)
    if ('stream' in entry) return streamSource(entry.stream, this.#graph)
    const { query } = entry
    if (this.#path.includes(query.name) || this.#path.length > MAX_NESTING) {
      const chain = [...this.#path.filter(Boolean), query.name].join(' → ')
      throw sqlError(
        name.at,
        `Named queries may not read themselves or nest over ${MAX_NESTING} deep: ${chain}.`,
      )
    }
    return located(query.sql, query.name, () => this.#query(query, timed))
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
