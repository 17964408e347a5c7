import { WIRE_FORMAT } from '../broadcast/format.ts'
import { pinsOf, type QueryShape } from '../graph/pins.ts'
import { graphOf, PLAN_FORMAT, type PlanNode } from '../graph/plan.ts'
import { Problem } from '../problem.ts'
import type { Abilities } from './messages.ts'
import { namesIn } from './vocabularies.ts'

/** The nodes that a phone could be sent, but that this one cannot run. It is refused if it would have to. */
export function beyond(abilities: Abilities | undefined, nodes: PlanNode[], shape: QueryShape): number[] {
  if (!abilities) return []
  if (!abilities.plan.includes(PLAN_FORMAT)) throw outdated(`read plans of format ${PLAN_FORMAT}`)
  if (!abilities.wire.includes(WIRE_FORMAT)) throw outdated(`read the wire format ${WIRE_FORMAT}`)
  const [operators, functions] = (['operators', 'functions'] as const).map(
    (kind) => new Set([...namesIn(abilities.vocabulary ?? 0, kind), ...(abilities[kind] ?? [])]),
  )
  const pins = pinsOf(graphOf(nodes), shape)
  return nodes.flatMap(({ id, spec, inputs }) => {
    const pin = pins.get(id)
    if (inputs.length === 0 || (pin ?? 'local') !== 'local') return []
    const unknown = operators.has(spec.op) ? functionsIn(spec).find((name) => !functions.has(name)) : spec.op
    if (unknown !== undefined && pin)
      throw outdated(`run "${unknown}", which this query needs after its local table`)
    return unknown === undefined ? [] : [id]
  })
}

function functionsIn(spec: PlanNode['spec']): string[] {
  const names: string[] = []
  JSON.stringify(spec, (field, value: unknown) => {
    if (field === 'fn') names.push(value as string)
    return value
  })
  return names
}

function outdated(what: string): Problem {
  return new Problem('outdated-client', `This app's SDK cannot ${what}. Update the app.`)
}
