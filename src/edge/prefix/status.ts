import type { ElementRecord } from '../../elements/operator.ts'
import { graphOf, upstream } from '../../graph/plan.ts'
import type { ProblemBody } from '../../problem.ts'
import type { Peers } from '../peers.ts'
import type { Store } from '../store.ts'
import type { Head } from './head.ts'
import type { Outlet } from './outlets.ts'
import type { PrefixPlan } from './plan.ts'

export interface QueryStatus extends Pick<Outlet, 'in' | 'out' | 'gaps'> {
  /** What its streams hold that it has yet to read, and when the oldest of that came. */
  backlog: { rows: number; since: number | null }
  element?: Pick<ElementRecord, 'errors' | 'failures' | 'setAside' | 'skipped'>
  failed?: ProblemBody
  /** Why its Prefix is not advancing. */
  stalled?: string
}

/** How the first of a node's queries is doing, and whether any has failed. It goes by what is stored, so that a step which hangs does not hide it. */
export async function statusOf(
  store: Store,
  peers: Pick<Peers, 'stream'>,
  [id, ...others]: number[],
): Promise<QueryStatus | undefined> {
  const plan = store.record<PrefixPlan>('plan')
  const head = store.record<Head>('head')
  const query = plan?.queries.find((each) => each.id === id)
  if (!plan || !head || !query?.job) return undefined
  const nodes = upstream(graphOf(plan.nodes), query.roots)
  const record =
    nodes.at(-1)?.spec.op === 'element' ? store.record<ElementRecord>('state', query.roots[0]) : undefined
  const stalled = store.record<string | null>('stalled') ?? undefined

  const streams = nodes.flatMap(({ id: node, spec }) =>
    spec.op === 'scan' ? [spec.stream] : (plan.connections[node] ?? []).map(({ stream }) => stream),
  )
  const answers = await Promise.allSettled(
    [...new Set(streams)]
      .filter((stream) => head.positions[stream])
      .map((stream) => peers.stream(plan.channel, stream).backlog(head.positions[stream].cursor)),
  )
  const backlogs = answers.flatMap((answer) => (answer.status === 'fulfilled' ? [answer.value] : []))
  const arrivals = backlogs.flatMap(({ since }) => since ?? [])
  const { in: taken, out, gaps } = head.outlets[id]
  return {
    in: taken,
    out,
    gaps,
    backlog: {
      rows: backlogs.reduce((sum, { rows }) => sum + rows, 0),
      since: arrivals.length > 0 ? Math.min(...arrivals) : null,
    },
    element: record && {
      errors: record.errors,
      failures: record.failures,
      setAside: record.setAside,
      skipped: record.skipped,
    },
    failed: [id, ...others].map((each) => head.failed[each]).find(Boolean),
    stalled,
  }
}
