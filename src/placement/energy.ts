import { clusteredOrder } from './clustering.ts'
import { joules, type Usage } from './profiles.ts'
import { nodesOf, type Placement, type Workload } from './workload.ts'

/** The nodes on the air, in the order of the cycle. An indexed cycle is sorted too. */
export function cycleOrder(workload: Workload, placement: Placement): number[] {
  if (workload.organization === 'clustered') return clusteredOrder(workload, placement)
  const readers = new Map<number, number>()
  for (const cohort of workload.cohorts) {
    for (const node of nodesOf(cohort, placement, 'reads'))
      readers.set(node, (readers.get(node) ?? 0) + cohort.size)
  }
  const priority = (node: number): number => (readers.get(node) as number) / workload.nodes[node].bytes
  return [...readers.keys()].sort((a, b) => priority(b) - priority(a) || a - b)
}

/** How far into the cycle each node's output ends. */
export function endsOf({ nodes }: Workload, order: number[]): Map<number, number> {
  let offset = 0
  return new Map(
    order.map((node) => {
      offset += nodes[node].bytes
      return [node, offset]
    }),
  )
}

/** What one phone of each cohort uses in a cycle. `requests` counts those whose headers are among its bytes. */
export function usages(
  workload: Workload,
  placement: Placement,
  order = cycleOrder(workload, placement),
): (Usage & { requests: number })[] {
  const { nodes, organization, indexEntryBytes, requestBytes } = workload
  const ends = endsOf(workload, order)
  const presence = (node: number): number => nodes[node].presence
  const indexBytes = indexEntryBytes * sum(order, presence)
  return workload.cohorts.map((cohort) => {
    const reads = nodesOf(cohort, placement, 'reads')
    const own = sum(reads, (node) => nodes[node].bytes)
    const cycles = sum(nodesOf(cohort, placement, 'runs'), (node) => nodes[node].cycles) // Eq. 6
    if (reads.length === 0) return { bytes: 0, powerUps: 0, cycles, requests: 0 }
    if (cohort.listening === 'selected') {
      const requests = Math.max(...reads.map(presence))
      return { bytes: own + requests * requestBytes, powerUps: 1, cycles, requests }
    }
    return organization === 'indexed'
      ? { bytes: own + indexBytes, powerUps: 1 + sum(reads, presence), cycles, requests: 0 } // Eq. 2
      : {
          bytes: Math.max(...reads.map((node) => ends.get(node) as number)),
          powerUps: 1,
          cycles,
          requests: 0,
        } // Eq. 1
  })
}

/** Eq. 5: the modelled joules that all phones spend on one cycle. */
export function energy(workload: Workload, placement: Placement, order?: number[]): number {
  const { cohorts } = workload
  return usages(workload, placement, order).reduce(
    (total, usage, c) => total + cohorts[c].size * joules(cohorts[c].profile, usage),
    0,
  )
}

/** The length of the cycle, which is all that DataMinCut cares for. */
export function broadcastBytes({ nodes }: Workload, placement: Placement): number {
  return sum([...new Set(placement.flatMap((option) => option.reads))], (node) => nodes[node].bytes)
}

export function sum(items: number[], value: (item: number) => number): number {
  return items.reduce((total, item) => total + value(item), 0)
}
