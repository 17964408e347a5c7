import { describe, expect, test } from 'vitest'
import { compile } from '../../src/sql/compile.ts'
import { namespace, plan, planNamed } from './support.ts'

describe('equal queries have equal nodes', () => {
  const where = (condition: string): string => `SELECT price FROM trades WHERE ${condition}`

  test.each([
    ['aliases, spacing and case', 'SELECT price FROM trades', 'select/* */T.PRICE as p\nfrom Trades t; -- x'],
    [
      'the order of conjuncts',
      where('price > 1 AND size < 2 AND symbol IS NULL'),
      where('symbol IS NULL AND (size < 2 AND price > 1)'),
    ],
    [
      'the side of a comparison',
      where("price > size AND symbol = 'A'"),
      where("size < price AND 'A' = symbol"),
    ],
    ['BETWEEN', where('price BETWEEN 1 AND 2'), where('2 >= price AND price >= 1')],
    [
      'the order of a list',
      where('price IN (1, 2, 2) AND size IN (3)'),
      where('price IN (2, 1) AND size = 3'),
    ],
    ['constants and parameters', where('price * size > 2 * 3'), where('size * price > $1')],
    [
      'the spelling of a join',
      'SELECT price FROM trades JOIN symbols USING (symbol) WHERE size > 1',
      'SELECT price FROM symbols s, trades t WHERE 1 < size AND s.symbol = t.symbol',
    ],
    [
      'a condition that is given twice',
      'SELECT price FROM trades JOIN symbols USING (symbol)',
      'SELECT price FROM trades t JOIN symbols s USING (symbol) WHERE s.symbol = t.symbol',
    ],
    [
      'the order of keys and of aggregates',
      "SELECT symbol FROM trades GROUP BY symbol, size + 1, tumble('60 s') HAVING sum(price) > 1 AND count(*) > 2",
      "SELECT symbol FROM trades GROUP BY tumble(interval '1' minute), 1 + size, 1 HAVING count(1) > 2 AND sum(price) > 1",
    ],
  ])('whatever %s', (_, a, b) => {
    expect(plan(b, {}, [6]).nodes).toEqual(plan(a).nodes)
  })

  test('and different queries do not', () => {
    const conditions = [
      'price < size',
      'size < price',
      'price <= size',
      'price - size > 0',
      'size - price > 0',
    ]
    expect(new Set(conditions.map((each) => JSON.stringify(plan(where(each)).nodes))).size).toBe(
      conditions.length,
    )
  })
})

describe('a named query in FROM has the nodes of its own plan', () => {
  const windowed = (column: string): string =>
    `SELECT ${column}, count(*) AS n FROM trades GROUP BY tumble('1 s')`

  test.each([
    'SELECT symbol, price FROM trades WHERE size > 1',
    'SELECT symbol FROM trades ORDER BY price DESC LIMIT 3',
    'SELECT sector FROM symbols ORDER BY symbol',
    'SELECT sector, sum(price) FROM trades JOIN symbols USING (symbol) GROUP BY 1',
    windowed('window_end'),
  ])('%s', (sql) => {
    const own = planNamed(sql).nodes
    const outer = plan('SELECT * FROM q', { q: sql })
    expect(outer.nodes.slice(0, own.length)).toEqual(own)
    expect(outer.named).toEqual(['q'])
  })

  test.each(['window_start', 'window_end'])('under a wider window, if it selects %s', (column) => {
    const own = planNamed(windowed(column)).nodes
    const outer = plan("SELECT sum(n) FROM q GROUP BY tumble('1 m')", { q: windowed(column) })
    expect(outer.nodes.slice(0, own.length)).toEqual(own)
  })
})

test('a choice among parameters can be a condition before they have values', () => {
  const { parameters } = compile(
    { name: 'q', sql: 'SELECT 1 WHERE CASE WHEN $a THEN $b ELSE $c END OR false' },
    namespace(),
  )
  expect(parameters).toEqual(['a', 'b', 'c'])
})
