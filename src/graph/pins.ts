import { type Graph, isSource, type PlanNode, spine, upstream, windowingOf } from './plan.ts'

/** Why a node cannot move. Only `local` holds it on the phone. */
export type Pin = 'local' | 'source' | 'history' | 'private'
export type Pins = ReadonlyMap<number, Pin>

/** One query's part of a graph. `sealed` are the roots of the named queries in it that read private streams. */
export interface QueryShape {
  root: number
  sealed: number[]
}

export function dependsOnLocal(graph: Graph, id: number): boolean {
  return upstream(graph, [id]).some((node) => node.spec.op === 'local')
}

/**
 * Whether a node's state cannot be rebuilt from the streams' keyframes, and so is checkpointed. That
 * holds for a window too when its events were joined or windowed before: they show tables as they were.
 */
export function needsHistory(graph: Graph, node: PlanNode): boolean {
  const { spec } = node
  if (spec.op === 'aggregate' || spec.op === 'top-k') return spec.over === 'events'
  if (!windowingOf(node)) return false
  return spine(graph, node.inputs[0]).some((before) => before.spec.op === 'join' || windowingOf(before))
}

export function pinsOf(graph: Graph, { root, sealed }: QueryShape): Pins {
  const nodes = upstream(graph, [root])
  const pins = new Map<number, Pin>()
  const hold = (roots: number[], pin: Pin): void => {
    for (const { id } of upstream(graph, roots)) pins.set(id, pin)
  }
  hold(
    nodes.filter((node) => needsHistory(graph, node)).map((node) => node.id),
    'history',
  )
  hold(sealed, 'private')
  for (const node of nodes) {
    if (node.spec.op === 'local' || node.inputs.some((id) => pins.get(id) === 'local'))
      pins.set(node.id, 'local')
    else if (isSource(node)) pins.set(node.id, 'source')
  }
  return pins
}
