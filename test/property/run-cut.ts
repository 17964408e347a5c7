// The engine with no server: a scenario's sources, an edge, the wire format and a phone.
import { decodeBatch } from '../../src/broadcast/decode-batch.ts'
import { encodeBatch } from '../../src/broadcast/encode-batch.ts'
import type { Cut } from '../../src/graph/cuts.ts'
import { graphOf, type PlanNode, phoneSide, upstream, windowingOf } from '../../src/graph/plan.ts'
import { Bag, expand } from '../../src/operators/bag.ts'
import { createOperator, createOperators, type Flows, runStep } from '../../src/operators/dataflow.ts'
import { KeyedRows } from '../../src/operators/keyed-rows.ts'
import { type Batch, EMPTY, type Operator } from '../../src/operators/operator.ts'
import { rowOrder } from '../../src/operators/order.ts'
import type { Events, Row, Schema } from '../../src/schema.ts'
import type { CompiledQuery } from '../../src/sql/compile.ts'
import type { LocalTable, Scenario, Step } from './description.ts'
import type { Random } from './random.ts'

export type Side = 'edge' | 'phone'

/** Called just before each operator's turn. */
export type Observer = (side: Side, node: PlanNode, operator: Operator, inputs: Batch[]) => void

const RELOAD_CHANCE = 0.15

/** What the source nodes give at each step. It is frozen, so an operator that changes its input throws. */
export function sourceFlows(scenario: Scenario, nodes: PlanNode[]): Flows[] {
  const feeds = nodes.flatMap((node) => {
    const feed = feedOf(scenario, node)
    return feed ? [{ id: node.id, feed }] : []
  })
  return scenario.steps.map((step) => new Map(feeds.map(({ id, feed }) => [id, frozen(feed(step))])))
}

/** The result after each step, in the shape that the oracle gives it. */
export function runCut(
  { nodes, root, output }: CompiledQuery,
  cut: Cut,
  sources: Flows[],
  random: Random,
  observe: Observer,
): Row[][] {
  const graph = graphOf(nodes)
  const phoneNodes = phoneSide(graph, root, cut)
  const edge = runner('edge', upstream(graph, cut), random, observe)
  const phone = runner('phone', phoneNodes, random, observe)
  const needsWatermarks = phoneNodes.some(windowingOf)
  const contents = new Bag()

  return sources.map((flows) => {
    const produced = edge(flows, new Map())
    const received: Flows = new Map()
    for (const id of cut) {
      const batch = produced.get(id) as Batch
      if (batch.rows.length > 0 || needsWatermarks) received.set(id, decodeBatch(encodeBatch(batch)))
    }
    const result = phone(flows, received).get(root) ?? EMPTY
    if (output.kind === 'table') contents.addAll(result)
    const rows =
      output.kind === 'table' ? expand(contents.toBatch()).toSorted(rowOrder(output.order)) : expand(result)
    return rows.map((row) => row.slice(0, output.columns.length))
  })
}

/** One side's step. It sees only the sources among its own nodes, and now and then it is evicted first. */
function runner(side: Side, nodes: PlanNode[], random: Random, observe: Observer) {
  const operators = createOperators(nodes)
  return (sources: Flows, flows: Flows): Flows => {
    const evicted = random.chance(RELOAD_CHANCE)
    for (const node of nodes) {
      const source = sources.get(node.id)
      if (source) flows.set(node.id, source)
      const state = operators.get(node.id)?.state
      if (!evicted || !state) continue
      const reloaded = createOperator(node, {}) as Operator
      reloaded.state?.load(JSON.parse(JSON.stringify(state.save())))
      operators.set(node.id, reloaded)
    }
    return runStep(nodes, operators, flows, (operator, inputs, node) => {
      observe(side, node, operator, inputs)
      return operator.step(inputs)
    })
  }
}

function feedOf({ streams, tables }: Scenario, { spec }: PlanNode): ((step: Step) => Batch) | undefined {
  if (spec.op === 'local') {
    const table = tables.find(({ name }) => name === spec.table) as LocalTable
    return tableFeed(table, (step) => step.local[table.name])
  }
  if (spec.op !== 'scan') return undefined
  const { name, schema, latenessMs = 0 } = streams[spec.stream]
  if (schema.key) return tableFeed(schema, (step) => step.tables[name])
  const { time } = spec
  let watermark = -Infinity
  return ({ events: { [name]: events } }) => {
    if (!events || time === undefined) return { rows: events ?? [] }
    const rows = events.map((row) => [...row, (row[time] as number) < watermark])
    watermark = Math.max(watermark, ...events.map((row) => (row[time] as number) - latenessMs))
    return { rows, watermark }
  }
}

function tableFeed(schema: Schema, eventsOf: (step: Step) => Events | undefined) {
  const table = new KeyedRows(schema)
  return (step: Step): Batch => {
    const change = table.changeFor(eventsOf(step) ?? { rows: [], deleted: [] })
    table.apply(change)
    return change
  }
}

function frozen(batch: Batch): Batch {
  for (const part of [batch, batch.rows, batch.weights, ...batch.rows]) Object.freeze(part)
  return batch
}
