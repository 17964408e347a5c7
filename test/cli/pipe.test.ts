import { beforeAll, expect, it } from 'vitest'
import { itemTable } from '../../src/cli/pipes/item-table.ts'
import { memoryDatabase } from '../support/sqlite.ts'
import { serveFeeds, workplace } from './support.ts'

const place = workplace()
const feeds = serveFeeds()
const run = (line, input?) => place.run(line.split(' '), { input })

beforeAll(() => {
  const operators = {
    all: { type: 'pipe', name: 'all' },
    few: { type: 'cut', input: 'all', count: { expr: '$n' } },
  }
  place.write('picks.json', JSON.stringify({ params: { n: 5 }, operators, output: 'few' }))
  place.write('all.opml', feeds.opml('a', 'gone', 'b'))
})

it.concurrent('runs a file and the pipes that it uses, and warns of a dead feed', async () => {
  const { code, stdout, stderr } = await run('pipe run picks.json --use all=all.opml --param n=3 --json')
  expect(code).toBe(0)
  expect(JSON.parse(stdout).items.map(({ title }) => title)).toEqual(['Newer a', 'Newer b', 'Older a'])
  expect(stderr).toBe(
    `Warning: operator "all/feed2": ${feeds.url('gone')}: The server answered with HTTP status 404.\n`,
  )
})

it.concurrent('merges 300 feeds from standard input into one', async () => {
  const opml = feeds.opml(...Array.from({ length: 300 }, (_, i) => `feed${i}`))
  const { stdout, stderr } = await run('pipe run - --format jsonfeed', opml)
  expect(stderr).toBe('')
  expect(JSON.parse(stdout).items).toHaveLength(600)
})

it.concurrent('names the file at fault, and the flag that supplies a missing pipe', async () => {
  expect(await run('pipe run picks.json')).toEqual({
    code: 1,
    stdout: '',
    stderr: 'picks.json: Operator "all": There is no pipe "all". Give it with --use all=FILE.\n',
  })
})

it('lays out items of differing fields, and names those that it leaves out', () => {
  const items = [
    { id: '1', title: 'x'.repeat(70), score: 10 },
    { title: 'a\u001b', tags: ['b'] },
  ]
  expect(itemTable(items).replace(/ {2,}/g, ' | ').split('\n')).toEqual([
    'title | score | tags',
    `${'-'.repeat(60)} | ----- | -----`,
    `${'x'.repeat(59)}… | 10`,
    'a\\x1b | ["b"]',
    '(2 items; --json also has id)',
  ])
  expect(itemTable([{ id: 1 }])).toBe('id\n--\n 1\n(1 item)')
  expect(itemTable([])).toBe('(0 items)')
})

it('undoes only the inner of two transactions when that one throws', () => {
  const db = memoryDatabase()
  db.exec('CREATE TABLE t (n)')
  db.transaction(() => {
    db.exec('INSERT INTO t VALUES (?)', 1)
    expect(() => db.transaction(() => [db.exec('INSERT INTO t VALUES (2)'), db.exec('nonsense')])).toThrow()
  })
  expect(db.exec('SELECT n FROM t')).toStrictEqual([{ n: 1 }])
})
