import { describe, expect, test } from 'vitest'
import { LIMITS } from '../../src/limits.ts'
import { runOffline } from '../../src/offline.ts'
import { Problem } from '../../src/problem.ts'
import { plan, problemOf, rows, seeded, value } from './support.ts'

const nest = (depth: number, wrap: (inner: string) => string): string =>
  Array.from({ length: depth }).reduce<string>(wrap, 'x')
const many = (count: number, item: (i: number) => string, separator = ','): string =>
  Array.from({ length: count }, (_, i) => item(i)).join(separator)

describe('what is too large is refused', () => {
  test.each(
    Object.entries({
      'a long text': `'${'a'.repeat(LIMITS.sqlLength)}'`,
      'nested parentheses': nest(5000, (e) => `(${e})`),
      'nested signs': nest(5000, (e) => `- ${e}`),
      'a long sum': many(9000, () => 'x', '+'),
      'a long chain of casts': nest(3000, (e) => `${e}::int`),
      'a long chain of IS NULL': nest(2000, (e) => `${e} IS NULL`),
      'nested BETWEEN': nest(50, (e) => `(${e} BETWEEN 1 AND 2)::int`),
      'nested nullif': nest(50, (e) => `nullif(${e}, 1)`),
      'nested CASE subjects': nest(50, (e) => `CASE ${e} WHEN 1 THEN 1 WHEN 2 THEN 2 END`),
      'many columns that each double': many(100, () => nest(11, (e) => `nullif(${e}, 1)`)),
      'a large value in a long list of columns': `${nest(11, (e) => `nullif(${e}, 1)`)} IN (${many(2000, (i) => `x+${i}`)})`,
      'constants that fold into long texts': `coalesce(${many(900, () => "lpad('', 999999)")})`,
      'a long list parameter used often': `x IN (${many(5000, () => '$1')})`,
      'a deep parameter': '$2',
      'many stars': many(9000, () => '*'),
    }),
  )('%s', (_, expression) => {
    const params = [
      Array.from({ length: 9000 }, (_, i) => i),
      JSON.parse(`${'['.repeat(50_000)}${']'.repeat(50_000)}`),
    ]
    expect(problemOf(() => value(expression, params)).code).toBe('invalid-sql')
  })

  test('named queries that double at each level', () => {
    const levels = Array.from({ length: 15 }, (_, i) => [`q${i + 1}`, `SELECT a.x FROM q${i} a, q${i} b`])
    const queries = { q0: 'SELECT x FROM one', ...Object.fromEntries(levels) }
    expect(problemOf(() => plan('SELECT * FROM q15', queries)).message).toContain('operators')
  })

  test.each(
    Object.entries({
      'nested subqueries in FROM': `SELECT * FROM ${'(SELECT * FROM '.repeat(1000)}one${')'.repeat(1000)}`,
      'nested EXISTS': `SELECT ${nest(1000, (e) => `EXISTS (SELECT ${e})`)}`,
      'nested parentheses around a query': `${'('.repeat(5000)}SELECT 1${')'.repeat(5000)}`,
      'a long union': many(900, (i) => `SELECT ${i}`, ' UNION '),
      'queries of WITH that double at each level': `WITH q0 AS (SELECT 1 x), ${many(40, (i) => `q${i + 1} AS (SELECT a.x FROM q${i} a, q${i} b)`)} SELECT * FROM q40`,
      'unions that double at each level': `WITH q0 AS (SELECT 1 x), ${many(40, (i) => `q${i + 1} AS (SELECT * FROM q${i} UNION ALL SELECT * FROM q${i})`)} SELECT * FROM q40`,
      'subqueries that BETWEEN doubles': `SELECT ${nest(15, (e) => `((SELECT ${e} LIMIT 1) BETWEEN 1 AND 2)::int`).replace('x', '1')}`,
      'paths that json_value doubles': `SELECT ${nest(40, (e) => `json_value(${e}, '$')::json`).replace('x', 'doc')} FROM one`,
    }),
  )('%s', (_, sql) => {
    expect(problemOf(() => plan(sql)).message).toMatch(/at most/)
  })

  test('many joins', () => {
    expect(problemOf(() => plan(`SELECT 1 FROM ${many(1500, (i) => `one t${i}`)}`)).message).toContain(
      'operators',
    )
  })
})

describe('what is large but within the limits runs', () => {
  test('long lists and long conjunctions', () => {
    expect(value(`x IN (${many(4000, String)})`)).toBe(true)
    expect(value('x IN ($1)', [Array.from({ length: 10_000 }, (_, i) => i)])).toBe(true)
    expect(value(many(1500, (i) => `x>-${i}`, ' AND '))).toBe(true)
    expect(value(many(250, () => 'x', '+'))).toBe(1750)
  })

  test('many keys', () => {
    const tests = many(700, (i) => `x>-${i}`, ' AND ')
    expect(rows(`SELECT ${tests} FROM one GROUP BY ${many(700, (i) => `x>-${i}`)}`)).toEqual([[true]])
  })

  test('a pattern that would take quadratic time', () => {
    expect(value("lpad(s, 200000, 'a') LIKE '%' || lpad('z', 100000, 'a')")).toBe(null)
  })
})

describe.each(['constructor', '__proto__', 'toString', 'valueOf'])('%s is a name like any other', (name) => {
  test('where nothing has it', () => {
    const uses = [
      name,
      `${name}(1)`,
      `1::${name}`,
      `$${name}`,
      `extract(${name} FROM ts)`,
      `interval '1 ${name}'`,
      `${name}.x`,
    ]
    for (const use of uses) expect(problemOf(() => value(use)).code).toBe('invalid-sql')
  })

  test('for a stream, a column and a parameter', () => {
    const stream = {
      name,
      schema: { columns: [{ name, type: 'number' as const }] },
      events: { rows: [[1]], deleted: [] },
    }
    const result = runOffline(
      `SELECT ${name} FROM ${name} WHERE ${name} = $${name}`,
      [stream],
      { [name]: 1 },
      0,
    )
    expect(JSON.stringify(result.rows)).toBe(`[{"${name}":1}]`)
  })
})

test('a mutated query gives rows or an error that points into it', () => {
  const samples = [
    "SELECT t . symbol , window_end , avg ( ( price - 1 ) * shares ) AS p FROM trades t JOIN portfolio USING ( symbol ) WHERE size IN ( 1 , $1 ) GROUP BY 1 , hop ( '30s' , interval '5m' ) HAVING count ( * ) > 0",
    "SELECT CASE x WHEN 7 THEN substring ( s FROM 2 FOR n ) ELSE trim ( BOTH 'a' FROM s ) END , CAST ( x AS numeric ( 3 , 1 ) ) FROM one WHERE s LIKE '%' ESCAPE '!' OR NOT b IS NULL",
    "SELECT * , to_char ( now ( ) , 'Dy' ) , extract ( dow FROM at ) FROM trades LEFT JOIN symbols s ON s . symbol = 'A' WHERE price BETWEEN 1 AND 2e1 ORDER BY 2 DESC NULLS LAST LIMIT 3 OFFSET 1",
    "SELECT coalesce ( n , round ( x , 1 ) , width_bucket ( x , 0 , 9 , 3 ) ) , lpad ( s , 9 , chr ( 65 ) ) || repeat ( s , 2 ) , date_trunc ( 'day' , ts + '1h' ) FROM one GROUP BY x",
    'WITH best ( who , n ) AS ( SELECT DISTINCT ON ( team ) team , points FROM scores ORDER BY team , points DESC ) SELECT who FROM best UNION ALL ( SELECT DISTINCT symbol FROM trades ) UNION SELECT NULL LIMIT 9',
    "SELECT id , ( SELECT max ( x ) FROM one ) FROM scores s WHERE points NOT IN ( SELECT size FROM trades WHERE at > now ( ) - interval '1h' ) OR NOT EXISTS ( SELECT 1 FROM lots l WHERE l . id = s . points LIMIT 1 )",
    "SELECT * FROM ( SELECT symbol , window_start , dense_rank ( ) OVER ( PARTITION BY tumble ( '1m' ) ORDER BY price DESC ) AS place FROM trades ) t WHERE place <= 2",
    "SELECT window_end , count ( DISTINCT bid ) FILTER ( WHERE size > 1 ) , first ( price ) , last ( bid ORDER BY size ) FROM trades t LEFT JOIN quotes q ON q . at BETWEEN t . at AND t . at + '2s' GROUP BY session ( '1m' )",
    "SELECT window_end , sum ( n ) FROM ( SELECT window_end , count ( * ) n FROM trades GROUP BY symbol , tumble ( '1m' ) UNION ALL SELECT at , bid FROM quotes ) u JOIN quotes ON at = window_end GROUP BY tumble ( '5m' )",
    "SELECT doc -> 'a' ->> 0 , doc #> '{a,0}' , json_value ( doc , '$.a' ) , json_typeof ( s :: json ) , distance_km ( x , 0 , n , 1 ) FROM one",
  ].map((sample) => sample.split(' '))
  const words = [
    ...samples.flat(),
    ..."NULL true $2 $3 1e308 -1 0.5 '' :: \" ' doc constructor 😀 /* --".split(' '),
    ...'rank row_number #>> ANY INTERSECT RECURSIVE LATERAL VALUES ROWS clicks'.split(' '),
  ]
  for (const sample of samples) expect(() => rows(sample.join(' '), [[2]])).not.toThrow()
  const below = seeded(7)
  let answered = 0
  for (let i = 0; i < 20_000; i++) {
    const tokens = [...samples[i % samples.length]]
    for (let edits = 1 + below(2); edits > 0; edits--) {
      tokens.splice(below(tokens.length), below(4) ? 1 : 0, ...(below(4) ? [words[below(words.length)]] : []))
    }
    const sql = tokens.join(' ')
    try {
      const values = rows(sql, [[2], null, { a: 1 }]).flat()
      expect(
        values.filter((each) => each === undefined || Number.isNaN(each)),
        sql,
      ).toEqual([])
      answered++
    } catch (error) {
      if (!(error instanceof Problem)) throw new Error(sql, { cause: error })
      expect(error.members.position, sql).toBeLessThanOrEqual(sql.length)
    }
  }
  expect(answered).toBeGreaterThan(500)
})
