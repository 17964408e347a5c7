import { LogOut, Moon, Plus, RadioTower, Sun } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import type { Channel } from '../api/answers.ts'
import { useApi } from '../api/api.ts'
import { useGet } from '../api/use-poll.ts'
import { NameDialog } from '../ui/dialog.tsx'
import { Empty, Pending } from '../ui/notices.tsx'
import { IconButton } from '../ui/parts.tsx'
import { go, linkTo, useRoute } from '../ui/route.ts'
import { toggleTheme, useTheme } from '../ui/theme.ts'
import { ChannelPages, PAGES } from './channel.tsx'

/** The bar along the top, and under it the chosen channel. */
export function Deployment({ onSignOut }: { onSignOut(): void }): ReactNode {
  const api = useApi()
  const route = useRoute()
  const other = useTheme() === 'dark' ? 'light' : 'dark'
  const [isCreating, setCreating] = useState(false)
  const { data, error, reload } = useGet<{ channels: Channel[] }>('/channels', 15_000)
  const channels = data?.channels ?? []
  const name = route.channel ?? channels[0]?.name
  const channel = channels.find((each) => each.name === name)
  const page = PAGES.find(({ path }) => path === route.page) ?? PAGES[0]
  useEffect(() => {
    document.title = channel ? `${page.title} · ${channel.name} · Ebbcast` : 'Ebbcast'
  }, [channel, page])

  async function create(wanted: string): Promise<void> {
    // Unlike PUT, this leaves the settings of a channel that exists as they are.
    await api
      .call('PATCH', `/channels/${wanted}`, {})
      .catch((problem) =>
        problem.code === 'unknown-channel'
          ? api.call('PUT', `/channels/${wanted}`, {})
          : Promise.reject(problem),
      )
    await reload()
    go(linkTo(wanted, 'streams'))
  }

  return (
    <div className="frame">
      <header className="masthead">
        <span className="brand">
          <img src="/icon.svg" alt="" /> <span className="wide">Ebbcast</span>
        </span>
        {channels.length > 0 && (
          <select
            aria-label="Channel"
            value={channel?.name ?? ''}
            onChange={(event) => go(linkTo(event.target.value, page.path))}
          >
            {!channel && <option value="">Choose a channel</option>}
            {channels.map((each) => (
              <option key={each.name}>{each.name}</option>
            ))}
          </select>
        )}
        <IconButton icon={Plus} label="New channel" onClick={() => setCreating(true)} />
        {channel && (
          <nav aria-label="Pages">
            {PAGES.map(({ path, title, icon: Icon }) => (
              <a
                key={path}
                href={linkTo(channel.name, path)}
                aria-current={path === page.path ? 'page' : undefined}
              >
                <Icon /> {title}
              </a>
            ))}
          </nav>
        )}
        <span className="grow" />
        <IconButton
          icon={other === 'dark' ? Moon : Sun}
          label={`Use the ${other} theme`}
          onClick={toggleTheme}
        />
        <IconButton icon={LogOut} label="Sign out" onClick={onSignOut} />
      </header>
      <main>
        {!data && <Pending error={error} />}
        {channel && (
          <ChannelPages key={channel.incarnation} channel={channel} page={page} item={route.item} />
        )}
        {data && !channel && (
          <Empty icon={RadioTower} title={name ? `There is no channel “${name}”` : 'No channels yet'}>
            <p>A channel is one broadcast, with its own streams, queries and pipes.</p>
            <button type="button" className="primary" onClick={() => setCreating(true)}>
              <Plus /> Create a channel
            </button>
          </Empty>
        )}
      </main>
      {isCreating && (
        <NameDialog title="New channel" verb="Create" onSubmit={create} onClose={() => setCreating(false)}>
          It starts with the default settings: a cycle each second, and the planner choosing the cuts.
        </NameDialog>
      )}
    </div>
  )
}
