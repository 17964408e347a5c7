import type { ReactNode } from 'react'
import type { NamedQuery, Stream } from '../api/answers.ts'
import { useGet } from '../api/use-poll.ts'
import { Pending } from '../ui/notices.tsx'
import type { PageProps } from '../ui/page.ts'
import { Workbench } from './workbench.tsx'

export function SqlPage({ channel, live }: PageProps): ReactNode {
  const streams = useGet<{ streams: Stream[] }>('/streams', 10_000)
  const queries = useGet<{ queries: NamedQuery[] }>('/queries', 10_000)
  if (!streams.data || !queries.data) return <Pending error={streams.error ?? queries.error} />
  return (
    <Workbench
      channel={channel.name}
      live={live}
      {...streams.data}
      {...queries.data}
      onSaved={queries.reload}
    />
  )
}
