import { GraphBuilder } from '../graph/builder.ts'
import { dependsOnLocal, needsHistory } from '../graph/pins.ts'
import { type Expr, type Output, type PlanNode, spine, upstream } from '../graph/plan.ts'
import { LIMITS } from '../limits.ts'
import { columnIndex, type Schema } from '../schema.ts'
import { didYouMean } from '../suggest.ts'
import { type Name, nameMatches, type Select } from './ast.ts'
import { bind, isWindow } from './bind.ts'
import { ExpressionBinder, type Params } from './bind-expression.ts'
import type { BoundQuery, Relation, Source } from './bound.ts'
import { located, sqlError } from './error.ts'
import { apply, sameExpr } from './exprs.ts'
import { lower } from './lower.ts'
import { parse } from './parse.ts'
import { rewrite } from './rewrite.ts'
import { columnType } from './types.ts'

export interface LocalTable extends Schema {
  name: string
}

export interface StreamEntry {
  id: number
  name: string
  schema: Schema
  private?: boolean
}

/** A query's text, and the local tables that it may read. Only a named query may read private streams. */
export interface QueryText {
  name?: string
  sql: string
  tables?: LocalTable[]
}

/** What a channel lets FROM name. */
export interface Namespace {
  streams: StreamEntry[]
  queries?: (QueryText & { name: string })[]
}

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
  /** The named queries being inlined, outermost first. */
  readonly #path: string[] = []
  #sources = 0

  constructor(namespace: Namespace, params: Params | undefined) {
    this.#namespace = namespace
    this.#binder = new ExpressionBinder(params)
  }

  run(query: QueryText): CompiledQuery {
    const { node, kind, columns, order } = this.#query(query, 'result')
    return {
      nodes: upstream(this.#graph.nodes, [node]),
      root: node,
      output: { kind, columns: columns.map(({ name, type }) => ({ name, type: columnType(type) })), order },
      sealed: [...this.#sealed],
      named: [...this.#named].sort(),
      parameters: [...new Set(this.#binder.parameters)],
    }
  }

  /** `use` says who reads the rows: an app, a query, or a query that needs their time for a window. */
  #query(query: QueryText, use: 'result' | 'rows' | 'timed rows'): Subplan {
    return located(query.sql, use === 'result' ? undefined : query.name, () => {
      if (query.name !== undefined) this.#named.add(query.name)
      this.#path.push(query.name ?? '')
      const select = parse(query.sql)
      const usesBefore = this.#binder.parameters.length
      const timed = select.groupBy.some(isWindow) || (use === 'timed rows' && select.groupBy.length === 0)
      const named = select.from.map(({ name }) => this.#source(name, query, timed))
      const sources = named.map(({ source }) => source)
      const secret = named.find(({ isPrivate }) => isPrivate)?.name
      const bound = bind(select, sources, this.#binder)
      if (secret) this.#checkSealed(bound, select, secret, this.#binder.parameters.length > usesBefore)
      const subplan = this.#plan(bound, use, secret !== undefined)
      this.#checkSides(subplan.node, select)
      if (secret) this.#sealed.add(subplan.node)
      this.#path.pop()
      return subplan
    })
  }

  #plan(bound: BoundQuery, use: 'result' | 'rows' | 'timed rows', sealed: boolean): Subplan {
    const { columns, top, time } = bound
    const shown = bound.outputs.slice(0, columns.length)
    const shownAt = shown.findIndex((expr) => showsTime(expr, bound))
    // A private query's hidden time column would be broadcast, so it has one only if it selects the time.
    const withTime = use === 'timed rows' && !top && time !== undefined && (!sealed || shownAt >= 0)
    const outputs = withTime ? [...shown, time.expr] : top || use === 'result' ? bound.outputs : shown
    let { node, kind } = lower(
      rewrite({ ...bound, outputs }, () => this.#clock(bound)),
      this.#graph,
    )
    if (top) {
      node = this.#graph.add({ op: 'top-k', over: kind, order: bound.order, ...top }, 'table', [node])
      kind = 'table'
    }
    return {
      node,
      kind,
      columns,
      width: outputs.length,
      time: withTime ? { col: columns.length } : undefined,
      timeShownBy: shownAt < 0 ? undefined : shownAt,
      local: dependsOnLocal(this.#graph.nodes, node),
      order: bound.order,
    }
  }

  #source(
    name: Name,
    within: QueryText,
    timed: boolean,
  ): { source: Source; name: Name; isPrivate?: boolean } {
    if (++this.#sources > LIMITS.queryOperators) throw tooManyOperators(name.at)
    const { streams, queries = [] } = this.#namespace
    const { tables = [] } = within
    const matching = (entry: { name: string }): boolean => nameMatches(name, entry.name)

    const table = tables.find(matching)
    if (table) {
      const node = this.#graph.add({ op: 'local', table: table.name, columns: table.columns }, 'table')
      return { source: { ...sourceOf(table, node), kind: 'table', local: true }, name }
    }
    const stream = streams.find(matching)
    if (stream?.private && within.name === undefined) {
      throw sqlError(name.at, `"${stream.name}" is private, so only a named query may read it.`)
    }
    if (stream) return { source: this.#scan(stream), name, isPrivate: stream.private }

    const query = queries.find(matching)
    if (query && (this.#path.includes(query.name) || this.#path.length > MAX_NESTING)) {
      const chain = [...this.#path.filter(Boolean), query.name].join(' → ')
      throw sqlError(
        name.at,
        `Named queries may not read themselves or nest over ${MAX_NESTING} deep: ${chain}.`,
      )
    }
    if (query) return { source: this.#query(query, timed ? 'timed rows' : 'rows'), name }

    const visible = [...tables, ...streams.filter((each) => !each.private || within.name), ...queries]
    const hint =
      didYouMean(
        name.text,
        visible.map((entry) => entry.name),
      ) || (within.name ? ' If it is a local table, declare it under `tables`.' : '')
    throw sqlError(name.at, `There is no stream, table or named query "${name.text}".${hint}`)
  }

  #scan({ id, schema }: StreamEntry): Source {
    const at = schema.key || schema.time === undefined ? undefined : columnIndex(schema, schema.time)
    const source = sourceOf(
      schema,
      this.#graph.add({ op: 'scan', stream: id, time: at }, schema.key ? 'table' : 'events'),
    )
    if (at === undefined) return source
    const time = apply('case', { col: source.width }, { lit: null }, { col: at })
    return { ...source, width: source.width + 1, time, timeShownBy: at }
  }

  /** `now()` follows the watermark of the events that the query reads, if they have one. */
  #clock({ relations, nowId }: BoundQuery): Relation {
    const events = relations.find(({ source }) => source.kind === 'events')
    const driver = events && spine(this.#graph.nodes, events.source.node)[0].spec
    const stream = driver?.op === 'scan' && driver.time !== undefined ? driver.stream : undefined
    const node = this.#graph.add({ op: 'clock', stream }, 'table')
    return {
      source: { node, kind: 'table', columns: [], width: 1, local: false },
      ids: [nowId],
      outer: false,
      on: [],
    }
  }

  #checkSealed(bound: BoundQuery, select: Select, secret: Name, hasParameters: boolean): void {
    const because = `"${secret.text}" is private, so a query that reads it`
    if (hasParameters || bound.relations.some(({ source }) => source.local)) {
      throw sqlError(
        secret.at,
        `${because} takes no parameters and joins no local table. Do that in a query that reads this one.`,
      )
    }
    const hidden = bound.order.findIndex(({ col }) => col >= bound.columns.length)
    if (hidden >= 0) {
      throw sqlError(
        select.orderBy[hidden].term.at,
        `${because} must select what it orders by: phones do the ordering.`,
      )
    }
  }

  #checkSides(root: number, select: Select): void {
    const graph = this.#graph.nodes
    const nodes = upstream(graph, [root])
    if (nodes.length > LIMITS.queryOperators) throw tooManyOperators(0)
    const torn = nodes.find((node) => needsHistory(graph, node) && dependsOnLocal(graph, node.id))
    if (!torn) return
    const [at, what, remedy] =
      torn.spec.op === 'top-k'
        ? [
            select.limit?.at,
            'ORDER BY … LIMIT over all events',
            'Put the LIMIT in a named query and join its result',
          ]
        : torn.spec.op === 'aggregate'
          ? [
              select.groupBy[0]?.at,
              'A running aggregate',
              'Bound it with GROUP BY tumble(…) or hop(…), or aggregate in a named query and join its result',
            ]
          : [
              select.groupBy[0]?.at,
              'A window over events that are already joined',
              'Join in the query that has the window',
            ]
    throw sqlError(
      at ?? 0,
      `${what} depends on all history, which only the edge has, but it reads a local table, which only the phone has. ${remedy}.`,
    )
  }
}

function sourceOf(schema: Schema, node: number): Source {
  const { columns } = schema
  const key = schema.key?.map((name) => columnIndex(schema, name))
  return { node, kind: key ? 'table' : 'events', columns, width: columns.length, key, local: false }
}

/** Whether a selected expression is the time column, or a window's start or end. */
function showsTime(expr: Expr, { time, groupBy }: BoundQuery): boolean {
  if (time?.shownBy === undefined) return false
  const shown = { col: time.shownBy }
  const sizeMs = groupBy?.window?.sizeMs
  return (
    sameExpr(expr, shown) || (sizeMs !== undefined && sameExpr(expr, apply('sub', shown, { lit: sizeMs })))
  )
}

function tooManyOperators(at: number): Error {
  return sqlError(at, `A query may have at most ${LIMITS.queryOperators} operators, named queries included.`)
}
