import { describe, expect, test } from 'vitest'
import { expectRefusal, plan, problemOf } from './support.ts'

/** In each query, ▸ stands where the error must point. */
const CASES: Record<string, Record<string, string>> = {
  'a misspelling gets the nearest name': {
    'SELECT ▸pirce FROM trades': '"price"',
    'SELECT t.▸sise FROM trades t': '"size"',
    'SELECT ▸trdes.price FROM trades': '"trades"',
    'SELECT * FROM ▸trade': '"trades"',
    'SELECT * FROM ▸portfolo': '"portfolio"',
    'SELECT ▸rond(1)': '"round"',
    'SELECT ▸cuont(*) FROM trades': '"count"',
    'SELECT ▸ifnull(1, 2)': '"coalesce"',
    'SELECT 1::▸txet': '"text"',
    'SELECT extract(▸huor FROM now())': '"hour"',
    'SELECT ▸$limti': '"limit"',
    '▸SELCT 1': 'SELECT?',
    'SELECT price ▸FORM trades': 'FROM?',
    'SELECT * FROM trades ▸WHER price > 1': 'WHERE?',
    "SELECT ▸window_ned FROM trades GROUP BY tumble('1 s')": '"window_end"',
    "SELECT count(*) FROM trades GROUP BY ▸tumbel('1 s')": '"tumble"',
    'SELECT t.▸sector FROM trades t, symbols s': 's.sector',
    'SELECT ▸trades.price FROM trades t': 'alias, t',
  },
  'bad syntax says what was expected': {
    "SELECT ▸'abc": 'closing quote',
    'SELECT 1 ▸/* a': 'closing */',
    'SELECT (1▸': '")"',
    'SELECT 1▸a': 'runs into',
    'SELECT ▸9007199254740993': 'as text',
    'SELECT 1 < 2 ▸< 3': 'do not chain',
    'SELECT 1 ▸== 1': 'single =',
    'SELECT ▸end FROM trades': 'double quotes',
    'SELECT * FROM trades JOIN orders ▸WHERE true': 'Expected ON',
    'SELECT ▸interval 5 minute': 'in quotes',
    'SELECT ▸?': '$1',
    'SELECT * FROM ▸my-stream': 'double quotes',
  },
  'a wrong type or place is explained': {
    'SELECT price = ▸symbol FROM trades': 'mixes',
    'SELECT symbol ▸+ 1 FROM trades': 'does not apply',
    'SELECT ▸lower(price) FROM trades': 'takes (text)',
    'SELECT 1 FROM trades WHERE ▸price': 'must be a boolean',
    "SELECT at > ▸'soon' FROM trades": 'not a timestamp',
    "SELECT now() - interval ▸'1 month'": 'no fixed length',
    'SELECT ▸price::timestamp FROM trades': 'to_timestamp',
    'SELECT sum(▸symbol) FROM trades': 'must be a number',
    'SELECT ▸symbol FROM trades, symbols': 'trades.symbol or symbols.symbol',
    'SELECT 1 FROM trades WHERE symbol = ▸"A"': 'single quotes',
    'SELECT price AS p FROM trades WHERE ▸p > 1': 'Repeat its expression',
    'SELECT 1 + ▸price FROM trades GROUP BY symbol': 'GROUP BY',
    'SELECT 1 FROM trades WHERE ▸sum(price) > 1': 'HAVING',
    'SELECT price FROM trades ORDER BY ▸2': 'position',
    "SELECT price FROM trades ORDER BY ▸'price'": 'constant',
    'SELECT price AS a, size AS a FROM trades ORDER BY ▸a': 'Several',
    'SELECT price FROM trades LIMIT ▸1.5': 'whole number',
    "SELECT to_char(now(), ▸'YYYY-WW')": '"WW"',
    "SELECT 1 FROM symbols GROUP BY ▸tumble('1 s')": 'only tables',
    "SELECT 1 FROM clicks GROUP BY ▸tumble('1 s')": '`time`',
    "SELECT 1 FROM trades GROUP BY ▸hop('1 h', '1 s')": 'hop(slide, size)',
    'SELECT ▸window_end FROM trades': 'tumble',
  },
  'what is not supported is named': {
    'SELECT 1 ▸INTERSECT SELECT 2': 'EXISTS',
    'WITH ▸RECURSIVE a AS (SELECT 1) SELECT 1': 'RECURSIVE',
    'SELECT ▸sum(1) OVER ()': 'OVER',
    'SELECT * FROM trades, ▸clicks': 'second stream',
    'SELECT * FROM trades ▸RIGHT JOIN symbols USING (symbol)': 'LEFT JOIN',
    'SELECT 1 ▸EXCEPT SELECT 2': 'NOT EXISTS',
    'SELECT * FROM (▸VALUES (1)) v': 'VALUES',
    'SELECT 1 IN (▸VALUES (1))': 'VALUES',
    'SELECT * FROM one, ▸LATERAL (SELECT x) l': 'LATERAL',
    'SELECT count(DISTINCT ▸(x, s)) FROM one': 'Row values',
    'SELECT rank() OVER ▸w FROM one': 'Named windows',
    'SELECT sum(x) OVER (ORDER BY x ▸ROWS 1 PRECEDING) FROM one': 'Frames',
    'SELECT mode() ▸WITHIN GROUP (ORDER BY x) FROM one': 'WITHIN GROUP',
    "SELECT s ▸~ 'a' FROM one": 'LIKE',
    "SELECT substring('a' FROM ▸'1')": 'Regular',
    "SELECT now() AT TIME ZONE ▸'CET'": 'UTC',
  },
  'an operator that needs both edge and phone is refused with advice': {
    'SELECT sum(price * shares) FROM trades JOIN portfolio USING (symbol) GROUP BY ▸label': 'tumble',
    'SELECT count(*) FROM ▸trades JOIN portfolio USING (symbol)': 'tumble',
    'SELECT price FROM trades JOIN portfolio USING (symbol) ORDER BY price LIMIT ▸3': 'subquery',
  },
}

for (const [behaviour, cases] of Object.entries(CASES)) {
  describe(behaviour, () => {
    test.each(Object.entries(cases))('%s', (marked, words) => expectRefusal(marked, words, { limit: 1 }))
  })
}

test('an error has its line, its column and an excerpt', () => {
  expect(problemOf(() => plan('SELECT price\nFROM trade\nLIMIT 1')).members).toMatchObject({
    line: 2,
    column: 6,
    excerpt: 'FROM trade\n     ^',
  })
})

test('an error inside a named query points into that query', () => {
  const problem = problemOf(() => plan('SELECT * FROM q', { q: 'SELECT nope FROM trades' }))
  expect(problem.members).toMatchObject({ query: 'q', position: 7 })
})

test('named queries that read each other are refused with the chain', () => {
  const queries = { a: 'SELECT * FROM b', b: 'SELECT * FROM a' }
  expect(problemOf(() => plan('SELECT * FROM a', queries)).message).toContain('a → b → a')
})
