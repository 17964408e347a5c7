import type { Pin } from '../../graph/pins.ts'
import { isSource, nodeOf, type PlanNode, phoneSide } from '../../graph/plan.ts'
import { broadcastBytes, energy } from '../../placement/energy.ts'
import type { Placement } from '../../placement/workload.ts'
import { formatTimestamp } from '../../values.ts'
import type { Survey } from '../catalog/catalog.ts'
import type { Rate } from '../prefix/meters.ts'
import type { ChannelSettings } from '../settings.ts'
import { Model, type ModelledQuery, type Rates } from './model.ts'

/** What the planner remembers between runs. */
export interface Notes {
  at: number
  ticks: number
  ticksPerMs: number
  rates: Rates
  held: Record<number, string>
}

/** For one tick: the cycle's length, and modelled joules summed over all phones. */
interface Cost {
  bytes: number
  joules: number
}

export interface PlanReport {
  version: number
  placement: string
  organization: string
  measuredAt: string | null
  cost: Cost
  serverOps: Cost
  queries: {
    id: number
    query: string
    prefix: number
    listeners: number
    /** The ids of the operators whose output is broadcast. Empty while nobody listens. */
    cut: number[]
    edge: number
    phone: number
    reason: string
    operators: { id: number; op: string; side: 'edge' | 'phone'; pin?: Pin }[]
  }[]
  operators: {
    id: number
    prefix: number
    op: string
    /** The stream or local table, for a source. */
    reads?: string
    inputs: number[]
    refs: number
    measured?: Rate
  }[]
}

export function report(survey: Survey, notes: Notes | undefined, settings: ChannelSettings): PlanReport {
  const rates = notes?.rates ?? {}
  const model = new Model(survey, rates, settings)
  const onAir = new Map(model.queries.map((modelled) => [modelled.query.id, modelled]))
  const costOf = (placement: Placement): Cost => ({
    bytes: broadcastBytes(model.workload, placement),
    joules: energy(model.workload, placement),
  })
  const sourceName = ({ spec }: PlanNode): string | undefined =>
    spec.op === 'local'
      ? spec.table
      : survey.streams.find(({ id }) => spec.op === 'scan' && id === spec.stream)?.name

  return {
    version: survey.version,
    placement: settings.placement,
    organization: settings.organization,
    measuredAt: notes ? formatTimestamp(notes.at) : null,
    cost: costOf(model.current),
    serverOps: costOf(model.extreme('latest')),
    queries: survey.queries.map(({ id, label, prefix, listeners, root, nodes, ...query }) => {
      const modelled = onAir.get(id)
      const phone = new Set(phoneSide(model.graph, root, modelled ? query.cut : query.edgeRoots))
      const all = nodes.map((node) => nodeOf(model.graph, node))
      const operators = all.filter((node) => !isSource(node))
      return {
        id,
        query: label,
        prefix,
        listeners,
        cut: modelled ? query.cut : [],
        edge: operators.filter((node) => !phone.has(node)).length,
        phone: operators.filter((node) => phone.has(node)).length,
        reason: reasonFor(modelled, settings, notes),
        operators: all.map((node) => ({
          id: node.id,
          op: node.spec.op,
          side: phone.has(node) ? 'phone' : 'edge',
          pin: modelled?.pins.get(node.id),
        })),
      }
    }),
    operators: survey.prefixes.flatMap(({ id: prefix, operators }) =>
      operators.map((node) => {
        const { id, inputs, refs, spec } = node
        return { id, prefix, op: spec.op, reads: sourceName(node), inputs, refs, measured: rates[id] }
      }),
    ),
  }
}

function reasonFor(
  modelled: ModelledQuery | undefined,
  { placement }: ChannelSettings,
  notes: Notes | undefined,
): string {
  if (!modelled) return 'Nobody listens. The edge keeps its running state.'
  const { query, cuts, measured } = modelled
  const held = notes?.held[query.id]
  if (held) return held
  if (cuts.earliest().join() === cuts.latest().join()) return 'Its pins allow no other cut.'
  if (placement === 'server-ops' || placement === 'client-ops')
    return `The channel's placement is ${placement}.`
  if (!measured) return 'It has not been measured yet.'
  return `${placement} found no cut with ${placement === 'data-min-cut' ? 'fewer bytes' : 'less modelled energy'}.`
}
