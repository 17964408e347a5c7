import type { PlanNode } from '../graph/plan.ts'
import { aggregate } from './aggregate.ts'
import { expire } from './expire.ts'
import { filter } from './filter.ts'
import { join } from './join.ts'
import { type Batch, EMPTY, type Operator, type OperatorOptions } from './operator.ts'
import { project } from './project.ts'
import { topK } from './top-k.ts'
import { union } from './union.ts'
import { window } from './window.ts'
import { windowAggregate } from './window-aggregate.ts'

/** Batches by the id of the node that they leave. */
export type Flows = Map<number, Batch>

/** Running operators by node id. */
export type Operators = Map<number, Operator>

export function createOperator({ spec, kind }: PlanNode, options: OperatorOptions): Operator | undefined {
  switch (spec.op) {
    case 'filter':
      return filter(spec)
    case 'project':
      return project(spec)
    case 'join':
      return join(spec, kind, options)
    case 'window':
      return window(spec, options)
    case 'aggregate':
      return aggregate(spec)
    case 'window-aggregate':
      return windowAggregate(spec, options)
    case 'top-k':
      return topK(spec)
    case 'union':
      return union()
    case 'expire':
      return expire(spec, options)
    default:
      return undefined
  }
}

export function createOperators(
  nodes: PlanNode[],
  create: (node: PlanNode) => Operator | undefined = (node) => createOperator(node, {}),
): Operators {
  const operators: Operators = new Map()
  for (const node of nodes) {
    const operator = create(node)
    if (operator) operators.set(node.id, operator)
  }
  return operators
}

/** Operators that are about to take a keyframe. Each opens at the watermark of the cut that drives it. */
export function startOperators(nodes: PlanNode[], keyframe: Flows = new Map()): Operators {
  const watermarks = new Map([...keyframe].map(([id, batch]) => [id, batch.watermark]))
  return createOperators(nodes, (node) => {
    watermarks.set(node.id, watermarks.get(node.inputs[0]))
    return createOperator(node, { openAt: watermarks.get(node.id) })
  })
}

export type Apply = (operator: Operator, inputs: Batch[], node: PlanNode) => Batch

/**
 * One step of a graph. `flows` holds what the sources and cuts give, and gains every operator's
 * output. `apply` lets a caller wrap each operator's turn.
 */
export function runStep(
  nodes: PlanNode[],
  operators: Operators,
  flows: Flows,
  apply: Apply = (operator, inputs) => operator.step(inputs),
): Flows {
  for (const node of nodes) {
    const operator = operators.get(node.id)
    if (!operator) continue
    const inputs = node.inputs.map((id) => flows.get(id) ?? EMPTY)
    flows.set(node.id, apply(operator, inputs, node))
  }
  return flows
}
