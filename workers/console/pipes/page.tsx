import { ReactFlowProvider } from '@xyflow/react'
import { Plus, Workflow } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Feed, ListedPipe } from '../api/answers.ts'
import { useGet } from '../api/use-poll.ts'
import { clockTime, duration, figure } from '../ui/format.ts'
import { Empty, Failure, Pending } from '../ui/notices.tsx'
import type { PageProps } from '../ui/page.ts'
import { Badge, Card, Table } from '../ui/parts.tsx'
import { linkTo } from '../ui/route.ts'
import { PipeEditor } from './editor.tsx'
import { EMPTY_PIPE } from './edits.ts'

/** No pipe can have this name. */
const NEW = '+new'

export function PipesPage({ channel, item }: PageProps): ReactNode {
  const { data, error, reload } = useGet<{ pipes: ListedPipe[] }>('/pipes', 10_000)
  if (!data) return <Pending error={error} />
  const found = data.pipes.find(({ name }) => name === item)
  if (found || item === NEW) {
    const { name, status: _, ...saved }: Partial<ListedPipe> & typeof EMPTY_PIPE = found ?? EMPTY_PIPE
    return (
      <ReactFlowProvider key={item}>
        <PipeEditor
          channel={channel}
          name={name}
          saved={saved}
          taken={data.pipes.map((each) => each.name)}
          reload={reload}
        />
      </ReactFlowProvider>
    )
  }
  const create = (
    <a className="button primary" href={linkTo(channel.name, 'pipes', NEW)}>
      <Plus /> New pipe
    </a>
  )
  if (data.pipes.length === 0) {
    return (
      <Empty icon={Workflow} title="No pipes yet">
        <p>
          A pipe fetches feeds, and merges, filters and reshapes their items. Draw one, or start from a Yahoo!
          Pipes export or an OPML file.
        </p>
        {create}
      </Empty>
    )
  }
  return (
    <div className="page">
      <header className="title">
        <h1 className="grow">Pipes</h1>
        {create}
      </header>
      <Failure error={item ? new Error(`There is no pipe “${item}”.`) : error} />
      <Card title="Stored pipes">
        <Table
          headings={['Name', '-Title', '-#Operators', 'Schedule', '-Last scheduled run']}
          rows={data.pipes.map(({ name, title, operators, schedule, status }) => ({
            key: name,
            cells: [
              <a key="name" href={linkTo(channel.name, 'pipes', name)}>
                {name}
              </a>,
              title,
              Object.keys(operators).length,
              schedule ? `Every ${duration(schedule.everyMs)}, into ${schedule.stream}` : 'On request',
              status?.lastRun &&
                `${clockTime(status.lastRun.at)}: ${status.lastRun.error ?? `${figure(status.lastRun.published)} published`}`,
            ],
          }))}
        />
      </Card>
      <Feeds />
    </div>
  )
}

function Feeds(): ReactNode {
  const { data } = useGet<{ feeds: Feed[] }>('/feeds', 15_000)
  if (!data?.feeds.length) return null
  return (
    <Card title="Feeds" note="What the pipes have fetched">
      <Table
        headings={['URL', 'Health', '-#Items', '-Last read']}
        rows={data.feeds.map(({ url, status, error, items, lastSuccessAt }, key) => ({
          key,
          cells: [
            <span key="url" className="clipped" title={url}>
              {url}
            </span>,
            <span key="health">
              <Badge tone={status === 'ok' ? 'good' : 'bad'}>{status}</Badge> {error}
            </span>,
            items,
            lastSuccessAt ? clockTime(lastSuccessAt) : 'never',
          ],
        }))}
      />
    </Card>
  )
}
