import { expect, test } from 'vitest'
import { live } from './live.ts'
import { expectRefusal, rows, second, shape } from './support.ts'

const RUNS = "SELECT window_start, window_end, count(*) AS n FROM trades GROUP BY session('31 s')"

test('a session runs from its first event to a gap after its last', () => {
  expect(rows(RUNS)).toEqual([
    [second(1), second(61), 2],
    [second(61), second(93), 2],
    [second(125), second(156), 1],
  ])
})

test('each key has its own sessions, and null is a key', () => {
  const sql = "SELECT symbol, sum(price) FROM trades GROUP BY symbol, session('2 m') HAVING min(price) < 20"
  expect(rows(sql)).toEqual([
    ['A', 40],
    ['C', 5],
    [null, 1],
  ])
})

test('a late event neither counts nor keeps a session open', () => {
  const step = live(RUNS)
  step({ trades: { rows: [['A', 1, 1, 0]], watermark: 30_000 } })
  expect(step({ trades: { rows: [['A', 1, 1, 29_000]], watermark: 31_000 } })).toEqual([[0, 31_000, 1]])
})

test("a session's events see a table as it stood when each came", () => {
  const step = live("SELECT sector FROM trades JOIN symbols USING (symbol) GROUP BY sector, session('1 s')")
  step({ symbols: { rows: [['tech', 'A']] }, trades: { rows: [['A', 1, 1, 0]] } })
  const symbols = { rows: [['tech', 'A']], weights: [-1] }
  expect(step({ symbols, trades: { rows: [], watermark: 1000 } })).toEqual([['tech']])
})

test('a window takes in the sessions that end in it', () => {
  expect(rows(`SELECT window_end, sum(n) FROM (${RUNS}) s GROUP BY tumble('61 s')`)).toEqual([
    [second(61), 2],
    [second(122), 2],
    [second(183), 1],
  ])
})

test('sessions are events, made on the edge', () => {
  expect(shape(RUNS)).toEqual(['events', 'session for history'])
})

test.each([
  ["SELECT 1 FROM scores GROUP BY ▸session('1 m')", 'only tables'],
  ["SELECT 1 FROM trades GROUP BY ▸session(at, '1 m')", 'session(gap)'],
  ["SELECT 1 FROM trades GROUP BY session(▸'0 s')", '1 millisecond'],
  ["SELECT 1 FROM trades GROUP BY session('1 m'), ▸tumble('1 m')", 'only one window'],
  ["SELECT DISTINCT ON (▸session('1 m')) price FROM trades", 'belongs in GROUP BY'],
  ["SELECT 1 FROM trades JOIN portfolio USING (symbol) GROUP BY ▸session('1 m')", 'sessions in a subquery'],
])('%s is refused', (marked, words) => expectRefusal(marked, words))
