import { Network, RefreshCw, X } from 'lucide-react'
import { type ReactNode, useMemo, useState } from 'react'
import type { PlannedQuery, PlanReport } from '../../../src/edge/planner/report.ts'
import { useApi } from '../api/api.ts'
import { useAction } from '../api/use-action.ts'
import { useGet } from '../api/use-poll.ts'
import type { PageProps } from '../shell/page.ts'
import { linkTo } from '../shell/route.ts'
import { bytes, clockTime, figure } from '../ui/format.ts'
import { Empty, Failure, Pending } from '../ui/notices.tsx'
import { Card, IconButton, Table } from '../ui/parts.tsx'
import { Canvas } from './canvas.tsx'
import { Jobs } from './jobs.tsx'
import { isJob, queryLabel, queryName } from './labels.ts'

const DRAWN_QUERIES = 30
const PLACEMENTS = ['best', 'server-ops', 'client-ops', 'data-min-cut', 'power-min-cut', 'bose']

export function GraphPage({ channel }: PageProps): ReactNode {
  const api = useApi()
  const action = useAction()
  const { data: plan, error, reload } = useGet<PlanReport>('/plan', 3000)
  const [search, setSearch] = useState('')
  const [focusId, setFocusId] = useState<number>()
  const matching = useMemo(
    () =>
      (plan?.queries ?? [])
        .filter(({ query }) => query.toLowerCase().includes(search.toLowerCase()))
        .sort((a, b) => b.listeners - a.listeners || a.id - b.id),
    [plan, search],
  )
  const shown = useMemo(() => matching.slice(0, DRAWN_QUERIES).sort((a, b) => a.id - b.id), [matching])
  if (!plan) return <Pending error={error} />
  const focus = shown.find(({ id }) => id === focusId)
  const send = (method: string, path: string, body?: object): Promise<void> =>
    action.run(() => api.call(method, path, body).then(reload))

  return (
    <div className="page">
      <header className="title">
        <h1>Operator graph</h1>
        <span className="muted grow">
          {plan.measuredAt
            ? `Planned at ${clockTime(plan.measuredAt)}. Rows and bytes are for one tick.`
            : 'Not measured yet.'}
        </span>
        <label className="inline">
          Placement
          <select
            value={plan.placement}
            onChange={(event) => send('PATCH', '', { placement: event.target.value })}
          >
            {[...new Set([...PLACEMENTS, plan.placement])].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        <button type="button" disabled={action.busy} onClick={() => send('POST', '/replan')}>
          <RefreshCw /> Replan now
        </button>
      </header>
      <Failure error={action.error ?? error} />
      {plan.queries.length === 0 ? (
        <Empty icon={Network} title="No query is running">
          <p>
            A query runs while a phone watches it.{' '}
            <a href={linkTo(channel.name, 'sql')}>Run one in the editor</a>, and it stays on the air while you
            look at it here.
          </p>
        </Empty>
      ) : (
        <>
          <section className="card graph">
            {shown.length > 0 && (
              <Canvas queries={shown} operators={plan.operators} focus={focus} onFocus={setFocusId} />
            )}
            {focus && (
              <aside aria-label="The chosen query">
                <h2>{queryName(focus)}</h2>
                <IconButton icon={X} label="Show all queries" onClick={() => setFocusId(undefined)} />
                <p>{focus.reason}</p>
              </aside>
            )}
          </section>
          <Card
            title="Queries"
            note={
              shown.length < plan.queries.length &&
              `${shown.length} of the ${figure(plan.queries.length)} that are running`
            }
            actions={
              <input
                type="search"
                aria-label="Filter queries"
                placeholder="Filter"
                value={search}
                onChange={(event) => setSearch(event.target.value)}
              />
            }
          >
            <Queries queries={shown} focus={focus} onFocus={setFocusId} />
          </Card>
        </>
      )}
      <Jobs />
    </div>
  )
}

interface QueriesProps {
  queries: PlannedQuery[]
  focus?: PlannedQuery
  onFocus(query?: number): void
}

function Queries({ queries, focus, onFocus }: QueriesProps): ReactNode {
  if (queries.length === 0) return <p className="padded muted">No query matches.</p>
  return (
    <Table
      headings={['Query', '-#Phones', 'Cut', '-#Bytes', '-#Under server-ops', 'Why it is cut there']}
      rows={queries.map((query) => ({
        key: query.id,
        selected: query === focus,
        cells: [
          <button
            key="name"
            type="button"
            className="link clipped"
            title={queryLabel(query)}
            aria-pressed={query === focus}
            onClick={() => onFocus(query === focus ? undefined : query.id)}
          >
            {queryLabel(query)}
          </button>,
          isJob(query) ? '' : figure(query.listeners),
          <span key="cut" className="split">
            <span className="edge">{query.edge} edge</span> <span className="phone">{query.phone} phone</span>
          </span>,
          query.measured && bytes(query.measured.bytes),
          query.serverOps && bytes(query.serverOps.bytes),
          query.reason,
        ],
      }))}
    />
  )
}
