import { describe, expect, test } from 'vitest'
import { NOW, plan, planNamed, problemOf, rows, value } from './support.ts'

const minute = (n: number): string => new Date(n * 60_000).toISOString()
const names = (sql: string): string[] => plan(sql).output.columns.map(({ name }) => name)

test.each<[string, string, unknown[][]]>([
  [
    'USING puts its column first, and once',
    "SELECT * FROM symbols JOIN portfolio USING (symbol) WHERE symbol = 'A'",
    [['A', 'tech', 2, 'long']],
  ],
  [
    'a left join pads the rows that ON rejects',
    "SELECT price, sector FROM trades t LEFT JOIN symbols s ON s.symbol = t.symbol AND price > 10 WHERE t.symbol = 'A'",
    [
      [10, null],
      [30, 'tech'],
    ],
  ],
  [
    'WHERE sees the padding of a left join',
    'SELECT price FROM trades LEFT JOIN symbols USING (symbol) WHERE sector IS NULL',
    [[5], [1]],
  ],
  [
    'aggregates skip nulls',
    'SELECT count(*), count(size), sum(size), avg(size), min(symbol), bool_and(size > 1), bool_or(size > 1) FROM trades',
    [[5, 4, 12, 3, 'A', false, true]],
  ],
  [
    'an aggregate with no keys has a row for no input',
    'SELECT count(*), sum(price) FROM trades WHERE false',
    [[0, null]],
  ],
  [
    'GROUP BY takes a position',
    'SELECT symbol, sum(price) FROM trades GROUP BY 1 HAVING count(*) > 1',
    [['A', 40]],
  ],
  [
    'GROUP BY takes an alias',
    'SELECT price > 9 AS dear, count(*) FROM trades GROUP BY dear',
    [
      [false, 2],
      [true, 3],
    ],
  ],
  [
    'GROUP BY prefers an input column to an alias',
    "SELECT 1 AS price FROM trades WHERE symbol = 'A' GROUP BY price",
    [[1], [1]],
  ],
  [
    "grouping by a table's key lets its other columns be selected",
    'SELECT sector, count(*) FROM trades JOIN symbols s USING (symbol) GROUP BY s.symbol',
    [
      ['oil', 1],
      ['tech', 2],
    ],
  ],
  [
    'a key that is a conjunction is found inside a longer one',
    'SELECT count(*) FROM trades GROUP BY price BETWEEN 5 AND 20 HAVING price BETWEEN 5 AND 20 AND count(*) > 0',
    [[3]],
  ],
  [
    'ORDER BY prefers an alias to an input column',
    'SELECT -price AS price FROM trades ORDER BY price LIMIT 1',
    [[-30]],
  ],
  ['nulls sort as the greatest', 'SELECT price FROM trades ORDER BY size DESC LIMIT 2', [[30], [1]]],
  [
    'NULLS LAST and OFFSET apply',
    'SELECT size FROM trades ORDER BY 1 DESC NULLS LAST OFFSET 1 LIMIT 2',
    [[4], [2]],
  ],
  [
    'tumbling windows align to the epoch',
    "SELECT window_start, count(*) FROM trades GROUP BY tumble('1 minute')",
    [
      [minute(0), 2],
      [minute(1), 2],
      [minute(2), 1],
    ],
  ],
  [
    'hopping windows overlap',
    "SELECT window_end, count(*) FROM trades WHERE symbol = 'A' GROUP BY hop('1 minute', '2 minutes')",
    [
      [minute(1), 1],
      [minute(2), 2],
      [minute(3), 1],
    ],
  ],
  ['a query needs no FROM', 'SELECT 1 + 1, now()', [[2, NOW]]],
])('%s', (_, sql, expected) => {
  expect(rows(sql)).toEqual(expected)
})

test('columns are named after their alias, column or function, and never twice alike', () => {
  expect(
    names('SELECT PRICE, price, size AS Lot, round(size), extract(dow FROM at), size::text, 1 FROM trades'),
  ).toEqual(['price', 'price_2', 'Lot', 'round', 'extract', 'size', 'column7'])
})

describe('parameters', () => {
  test('go by position or by name', () => {
    expect(value('x + $2', [0, 1])).toBe(8)
    expect(value('$a + :b', { a: 1, b: 2 })).toBe(3)
  })

  test('that are text take the type that their place needs', () => {
    expect(value('ts - $1 < $2', ['1 hour', new Date(NOW)])).toBe(true)
  })

  test('that are lists fill an IN', () => {
    expect(value('x IN ($1)', [[1, 7]])).toBe(true)
    expect(value('x = ANY ($1)', [[]])).toBe(false)
    expect(value('x <> ALL ($1)', [[1, 2]])).toBe(true)
  })

  test('are never read as SQL', () => {
    expect(value('$1', ["' OR 1 = 1 --"])).toBe("' OR 1 = 1 --")
  })

  test('are refused where they have no JSON value', () => {
    for (const bad of [Infinity, NaN, undefined])
      expect(problemOf(() => value('$1', [bad])).code).toBe('invalid-sql')
  })

  test('need no values when a named query is checked', () => {
    const sql = "SELECT count(*) FROM trades WHERE symbol IN ($symbols) GROUP BY hop('1 s', $size) LIMIT $n"
    expect(planNamed(sql).parameters.toSorted()).toEqual(['n', 'size', 'symbols'])
  })
})
