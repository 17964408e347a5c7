import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, it, vi } from 'vitest'
import { mergeOf } from '../support/feeds.ts'
import { CORPUS, deployment, PLACEMENTS, shows, sqlite } from './apps-support.ts'

const FEEDS = ['rssparser--rss-1.rss', 'rssparser--craigslist.rss', 'rsparser--DaringFireball.json']
const NEWER_FEED = 'rssparser--encoding.rss'

const READ = { columns: { id: 'text' }, key: ['id'] }

const UNREAD = `
  SELECT id, title, link, published FROM news n
  WHERE NOT EXISTS (SELECT 1 FROM read r WHERE r.id = n.id)
  ORDER BY published DESC LIMIT 50`

const UNREAD_IN_SQLITE = `
  SELECT id, title, link, published FROM news WHERE id NOT IN read ORDER BY published DESC, id LIMIT 50`

const files = createServer(({ url }, response) => {
  const file = [...FEEDS, NEWER_FEED].find((name) => url === `/${name}`)
  if (file) response.end(readFileSync(join(CORPUS, 'feeds', file)))
  else response.writeHead(404).end()
})
beforeAll(() => once(files.listen(0, '127.0.0.1'), 'listening'))
afterAll(() => files.close())

const open = deployment()

it.each(PLACEMENTS)(
  "the newest 50 unread items are SQLite's, and refill as they are read: %s",
  async (placement) => {
    const { api, phone } = await open(placement)
    const db = sqlite(`
    CREATE TABLE news (feed TEXT, id TEXT, title TEXT, link TEXT, published TEXT, PRIMARY KEY (feed, id));
    CREATE TABLE read (id TEXT)`)
    const unread = () => db.all(UNREAD_IN_SQLITE)

    /** A scheduled pipe fills the table `news`. SQLite gets the same pipe's items. */
    async function follow(feeds) {
      const pipe = mergeOf(...feeds.map((file) => `http://127.0.0.1:${files.address().port}/${file}`))
      await api.call('PUT', '/pipes/news', { ...pipe, schedule: { everyMs: 300_000, stream: 'news' } })
      const { items, warnings } = await api.call('GET', '/pipes/news/run')
      expect(warnings).toEqual([])
      db.upsert('news', items)
    }

    await follow(FEEDS)
    await vi.waitFor(() => api.call('GET', '/streams/news'), 30_000)
    const { client, watch } = phone()
    const read = client.table('read', READ)
    const log = await watch(UNREAD)
    await shows(log, unread())

    async function markRead(rows) {
      read.upsert(rows)
      db.upsert('read', rows)
      await shows(log, unread())
      expect(log.query.current.rows).toHaveLength(50)
    }

    const opened = log.query.current.rows[3]
    const seen = log.changes.length
    await markRead([opened])
    expect(log.changes.slice(seen)).toEqual([
      { op: 'delete', row: opened },
      { op: 'insert', row: unread()[49] },
    ])
    await markRead(log.query.current.rows)

    const before = unread()
    await follow([...FEEDS, NEWER_FEED])
    expect(unread()).not.toEqual(before)
    await shows(log, unread())

    read.delete(opened)
    db.all('DELETE FROM read WHERE id = $id', { id: opened.id })
    await shows(log, unread())
    expect(log.query.current.rows).toContainEqual(opened)
    expect(log.query.current.plan.edge === 0).toBe(placement === 'client-ops')
  },
)
