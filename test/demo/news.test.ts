import { expect, it, onTestFinished } from 'vitest'
import { newsPipe } from '../../demo/news.ts'
import { openNewsroom } from '../../demo/newsroom.ts'
import { runFile } from '../../src/cli/pipes/local.ts'
import { workplace } from '../cli/support.ts'

const { dir, write } = workplace()

it('has each story once, placed and newest first, and no more of them as the days pass', async () => {
  let now = Date.parse('2024-03-01T00:00:00Z')
  const newsroom = await openNewsroom(() => now)
  onTestFinished(newsroom.close)
  const run = async (changes = {}) => {
    write('news.json', JSON.stringify({ ...newsPipe(newsroom), ...changes }))
    const { items, warnings } = await runFile(`${dir}/news.json`, {}, {})
    expect(warnings).toEqual([])
    return items
  }

  const first = await run()
  expect((await run({ output: 'all' })).length).toBeGreaterThan(first.length)
  expect(new Set(first.map(({ link }) => link)).size).toBe(first.length)
  expect(new Set(first.map(({ source }) => source)).size).toBe(3)
  for (const { title, place } of first) expect(title).toContain(`[Synthetic] ${place} `)
  const times = first.map(({ published }) => published)
  expect(times).toEqual(times.toSorted().reverse())

  now += 30 * 86_400_000
  const later = await run()
  expect(later).toHaveLength(first.length)
  expect(later.at(-1).published > times[0]).toBe(true)
})
