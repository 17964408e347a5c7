import type { GraphBuilder } from '../graph/builder.ts'
import type { Expr, Kind, OperatorSpec, Windowing } from '../graph/plan.ts'
import { apply, columnsOf, mapColumns, sorted } from './exprs.ts'
import { type Input, type JoinStage, type Pipeline, readBy, type Stage } from './rewrite.ts'

/** A node, and the column id at each position of its rows. */
interface Flow {
  node: number
  kind: Kind
  layout: number[]
}

/** Turns a pipeline into nodes, with columns by position. Each stage gets only the columns still needed. */
export function lower(
  { driver, stages, outputs }: Pipeline,
  graph: GraphBuilder,
): { node: number; kind: Kind } {
  const lowering = new Lowering(graph)
  let flow = lowering.input(driver)
  for (const [i, stage] of stages.entries()) {
    const needed = new Set(columnsOf(...stages.slice(i).flatMap(readBy), ...outputs))
    flow = lowering.stage(flow, stage, needed)
  }
  return lowering.project(flow, outputs, [])
}

function positional(expr: Expr, layout: number[]): Expr {
  return mapColumns(expr, (id) => ({ col: layout.indexOf(id) }))
}

function windowing({ time, slideMs, sizeMs }: Windowing, layout: number[]): Windowing {
  return { time: positional(time, layout), slideMs, sizeMs }
}

class Lowering {
  readonly #graph: GraphBuilder

  constructor(graph: GraphBuilder) {
    this.#graph = graph
  }

  input({ relation: { source, ids }, where }: Input): Flow {
    return this.#filter({ node: source.node, kind: source.kind, layout: ids }, where)
  }

  stage(flow: Flow, stage: Stage, needed: Set<number>): Flow {
    if (stage.stage === 'filter') return this.#filter(flow, stage.where)
    const input = this.#prune(
      flow,
      stage.stage === 'aggregate' ? new Set(columnsOf(...readBy(stage))) : needed,
    )
    if (stage.stage === 'join') return this.#join(input, stage, needed)
    if (stage.stage === 'aggregate') return this.#aggregate(input, stage)
    return this.#add(input, { op: 'window', ...windowing(stage.window, input.layout) }, [
      ...input.layout,
      stage.endId,
    ])
  }

  project(flow: Flow, exprs: Expr[], layout: number[]): Flow {
    const columns = exprs.map((expr) => positional(expr, flow.layout))
    const same =
      columns.length === flow.layout.length && columns.every((expr, i) => 'col' in expr && expr.col === i)
    return same ? { ...flow, layout } : this.#add(flow, { op: 'project', columns }, layout)
  }

  #prune(flow: Flow, needed: Set<number>): Flow {
    const layout = flow.layout.filter((id) => needed.has(id))
    return this.project(
      flow,
      layout.map((col) => ({ col })),
      layout,
    )
  }

  #filter(flow: Flow, where: Expr[]): Flow {
    if (where.length === 0) return flow
    return this.#add(
      flow,
      { op: 'filter', where: positional(apply('and', ...where), flow.layout) },
      flow.layout,
    )
  }

  #join(left: Flow, stage: JoinStage, needed: Set<number>): Flow {
    const right = this.#prune(this.input(stage.input), needed)
    const layout = [...left.layout, ...right.layout]
    const keys = sorted(stage.keys.map(([a, b]) => [positional(a, left.layout), positional(b, right.layout)]))
    const spec: OperatorSpec = {
      op: 'join',
      outer: stage.input.relation.outer,
      leftKeys: keys.map(([key]) => key),
      rightKeys: keys.map(([, key]) => key),
      on: stage.on.length > 0 ? positional(apply('and', ...stage.on), layout) : undefined,
      rightWidth: right.layout.length,
    }
    return { node: this.#graph.add(spec, left.kind, [left.node, right.node]), kind: left.kind, layout }
  }

  #aggregate(flow: Flow, { window, ownsWindow, ...stage }: Extract<Stage, { stage: 'aggregate' }>): Flow {
    const at = (expr: Expr): Expr => positional(expr, flow.layout)
    const keyEntries = sorted(
      stage.keys.map(({ id, expr }) => ({ id, expr: at(expr) })),
      (key) => key.expr,
    )
    const callEntries = sorted(
      stage.calls.map(({ id, call }) => ({ id, call: { fn: call.fn, arg: at(call.arg) } })),
      (entry) => entry.call,
    )
    const keys = keyEntries.map((key) => key.expr)
    const calls = callEntries.map((entry) => entry.call)
    const layout = [...keyEntries, ...callEntries].map(({ id }) => id)
    if (!window) return this.#add(flow, { op: 'aggregate', over: flow.kind, keys, calls }, layout, 'table')
    const spec: OperatorSpec = ownsWindow
      ? { op: 'window-aggregate', ...windowing(window, flow.layout), keys, calls }
      : { op: 'aggregate', over: 'windows', keys: [at({ col: window.endId }), ...keys], calls }
    return this.#add(flow, spec, [window.endId, ...layout])
  }

  #add(input: Flow, spec: OperatorSpec, layout: number[], kind = input.kind): Flow {
    return { node: this.#graph.add(spec, kind, [input.node]), kind, layout }
  }
}
