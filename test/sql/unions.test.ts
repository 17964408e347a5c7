import { expect, test } from 'vitest'
import { live } from './live.ts'
import { expectRefusal, plan, problemOf, rows, shape } from './support.ts'

test.each([
  [
    'UNION ALL keeps duplicates',
    'SELECT symbol FROM lots UNION ALL SELECT symbol FROM symbols',
    [...'AAABCD'],
  ],
  ['UNION keeps one null', 'SELECT team FROM scores UNION SELECT NULL', ['x', 'y', null]],
  ['UNION groups from the left', 'SELECT 1 UNION ALL SELECT 1 UNION SELECT 2 UNION ALL SELECT 2', [1, 2, 2]],
  ['parentheses group', 'SELECT 1 UNION ALL (SELECT 1 UNION SELECT 1)', [1, 1]],
  [
    "NULL and quoted text take the other side's type",
    "SELECT NULL UNION SELECT '10' UNION SELECT 9",
    [9, 10, null],
  ],
  [
    'ORDER BY and LIMIT apply to the whole',
    'SELECT id FROM lots UNION SELECT x FROM one ORDER BY id DESC LIMIT 2',
    [7, 3],
  ],
  [
    'a side in parentheses has its own',
    '(SELECT id FROM scores ORDER BY points LIMIT 1) UNION ALL SELECT 0',
    [0, 6],
  ],
  [
    'a LIMIT after parentheses goes by the order inside',
    '(SELECT id FROM scores ORDER BY points) LIMIT 2',
    [6, 3],
  ],
  [
    'an order after parentheses sorts what a LIMIT inside left',
    '(SELECT id FROM lots LIMIT 2) ORDER BY id DESC',
    [2, 1],
  ],
])('%s', (_, sql, expected) => {
  expect(rows(sql).flat()).toEqual(expected)
})

test('the first side names the columns', () => {
  expect(plan('SELECT NULL AS a UNION ALL SELECT id FROM lots').output.columns).toEqual([
    { name: 'a', type: 'number' },
  ])
})

const BOTH = 'SELECT price FROM trades UNION ALL SELECT bid FROM quotes'
const COUNTS = `SELECT window_end, count(*) FROM (${BOTH}) u GROUP BY tumble('10 ms')`

test('a window over two streams waits for the slower, and leaves out what each finds late', () => {
  const step = live(COUNTS)
  const quotes = (at, watermark) => ({ rows: [['A', 1, at]], watermark })
  expect(step({ trades: { rows: [['A', 1, 1, 5]], watermark: 20 }, quotes: quotes(1, 1) })).toEqual([])
  expect(step({ trades: { rows: [['A', 1, 1, 6]] }, quotes: quotes(6, 10) })).toEqual([[10, 3]])
})

test.each([
  [BOTH, ['events']],
  [BOTH.replace(' ALL', ''), ['table', 'union for history', 'aggregate for history']],
  [COUNTS, ['events', 'union for history', 'window-aggregate for history']],
  [
    "SELECT price FROM trades UNION ALL SELECT count(*) FROM trades GROUP BY tumble('1 m')",
    ['events', 'window-aggregate for replay'],
  ],
])('%s is %j', (sql, expected) => {
  expect(shape(sql)).toEqual(expected)
})

test.each([
  ['SELECT 1, 2 UNION ▸SELECT 1', 'as many columns'],
  ['SELECT id FROM lots UNION ▸SELECT symbol FROM lots', 'Column 1 of this UNION mixes'],
  ["SELECT 1 UNION SELECT ▸'a'", 'not a number'],
  ['SELECT price FROM trades UNION ALL ▸SELECT id FROM lots', 'Let the events expire'],
  ['SELECT 1 LIMIT 1 ▸UNION SELECT 2', 'parentheses'],
  ['SELECT 1 UNION▸', 'Expected SELECT'],
  [
    "SELECT 1 FROM (SELECT symbol FROM trades UNION ALL SELECT page FROM clicks) u GROUP BY ▸tumble('1 m')",
    'event time',
  ],
])('%s is refused', (marked, words) => expectRefusal(marked, words))

test("a side's table is out of reach of the union's ORDER BY, and no other is suggested", () => {
  const { message } = problemOf(() => plan('SELECT id FROM lots l UNION SELECT 1 ORDER BY l.id'))
  expect(message).toMatch(/"l" is not in FROM\.$/)
})
