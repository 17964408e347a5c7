import { joules } from './profiles.ts'
import type { Placement, Workload } from './workload.ts'

/** Eq. 1–6: the modelled joules that all phones spend on one cycle. */
export function energy(workload: Workload, placement: Placement): number {
  const { nodes, cohorts, organization } = workload
  const readers = new Map<number, number>()
  const plans = cohorts.map((cohort) => {
    const reads = [...new Set(cohort.queries.flatMap((query) => placement[query].reads))]
    const runs = [...new Set(cohort.queries.flatMap((query) => placement[query].runs))]
    for (const node of reads) readers.set(node, (readers.get(node) ?? 0) + cohort.size)
    return { cohort, reads, runs }
  })
  const ends = organization === 'sorted' ? endsInSortedCycle(workload, readers) : undefined

  let total = 0
  for (const { cohort, reads, runs } of plans) {
    if (reads.length === 0) continue
    let bytes = sum(reads, (node) => nodes[node].bytes)
    let powerUps = 1
    if (cohort.listening === 'selected') {
      bytes += workload.requestBytes * Math.max(...reads.map((node) => nodes[node].presence))
    } else if (ends) {
      bytes = Math.max(...reads.map((node) => ends.get(node) as number)) // Eq. 1
    } else {
      bytes += workload.indexEntryBytes * readers.size // Eq. 2
      powerUps += reads.length
    }
    const cycles = sum(runs, (node) => nodes[node].cycles) // Eq. 6
    total += cohort.size * joules(cohort.profile, { bytes, powerUps, cycles })
  }
  return total
}

/** The length of the cycle, which is all that DataMinCut cares for. */
export function broadcastBytes({ nodes }: Workload, placement: Placement): number {
  return sum([...new Set(placement.flatMap((option) => option.reads))], (node) => nodes[node].bytes)
}

function endsInSortedCycle({ nodes }: Workload, readers: Map<number, number>): Map<number, number> {
  const priority = (node: number): number => (readers.get(node) as number) / nodes[node].bytes
  const order = [...readers.keys()].sort((a, b) => priority(b) - priority(a) || a - b)
  let offset = 0
  return new Map(
    order.map((node) => {
      offset += nodes[node].bytes
      return [node, offset]
    }),
  )
}

function sum(items: number[], value: (item: number) => number): number {
  return items.reduce((total, item) => total + value(item), 0)
}
