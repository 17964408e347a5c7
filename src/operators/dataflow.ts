import type { PlanNode } from '../graph/plan.ts'
import { aggregate } from './aggregate.ts'
import { filter } from './filter.ts'
import { join } from './join.ts'
import { type Batch, EMPTY, type Operator, type OperatorOptions } from './operator.ts'
import { project } from './project.ts'
import { topK } from './top-k.ts'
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
    default:
      return undefined
  }
}

export function createOperators(nodes: PlanNode[], options: OperatorOptions = {}): Operators {
  const operators: Operators = new Map()
  for (const node of nodes) {
    const operator = createOperator(node, options)
    if (operator) operators.set(node.id, operator)
  }
  return operators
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
