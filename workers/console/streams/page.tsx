import { Database } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Stream } from '../api/answers.ts'
import { useGet } from '../api/use-poll.ts'
import { StreamIcon } from '../sql/sidebar.tsx'
import { Empty, Pending } from '../ui/notices.tsx'
import type { PageProps } from '../ui/page.ts'
import { linkTo } from '../ui/route.ts'
import { StreamDetail } from './detail.tsx'
import { PushHint } from './push-hint.tsx'

export function StreamsPage({ channel, item }: PageProps): ReactNode {
  const { data, error } = useGet<{ streams: Stream[] }>('/streams', 5000)
  if (!data) return <Pending error={error} />
  const { streams } = data
  if (streams.length === 0) {
    return (
      <Empty icon={Database} title="No streams yet">
        <p>Push a file of JSON, NDJSON or CSV, and its columns are worked out. It then shows here.</p>
        <PushHint channel={channel.name} />
      </Empty>
    )
  }
  const chosen = item ?? (streams.find(({ key }) => !key) ?? streams[0]).name
  return (
    <div className="with-side">
      <nav className="side" aria-label="Streams">
        <h2>Streams</h2>
        {streams.map((stream) => (
          <a
            key={stream.name}
            className="item"
            href={linkTo(channel.name, 'streams', stream.name)}
            aria-current={stream.name === chosen ? 'page' : undefined}
          >
            <StreamIcon stream={stream} /> <span>{stream.name}</span>
          </a>
        ))}
      </nav>
      <StreamDetail key={chosen} channel={channel.name} name={chosen} />
    </div>
  )
}
