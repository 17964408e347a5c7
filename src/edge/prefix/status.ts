import type { ElementRecord } from '../../elements/operator.ts'
import type { ProblemBody } from '../../problem.ts'
import type { Peers } from '../peers.ts'
import type { Store } from '../store.ts'
import type { Head } from './head.ts'
import type { Outlet } from './outlets.ts'
import { type PrefixPlan, streamsFeeding } from './plan.ts'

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
  const root = plan.nodes.find((node) => node.id === query.roots[0])
  const record = root?.spec.op === 'element' ? store.record<ElementRecord>('state', root.id) : undefined
  const stalled = store.record<string | null>('stalled') ?? undefined

  const answers = await Promise.allSettled(
    streamsFeeding(plan, query)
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
