import { expect, it } from 'vitest'
import { expectNothingHidden, HIDDEN, HOP, NAMED, privateChannel, tables } from './hidden-values.ts'

it('no plan, keyframe, cycle, selection or frame has a hidden value, wherever queries are cut', () =>
  expectNothingHidden('indexed'))

it("no refusal of a phone's SQL names a hidden column, or quotes a named query that reads one", async () => {
  const { ask } = await privateChannel({})
  const many = (part, count, between) => Array.from({ length: count }, (_, i) => part(i)).join(between)
  const nested = (depth) => (depth ? `(SELECT * FROM ${nested(depth - 1)})` : 'dearest')
  const sqls = [
    'SELECT * FROM trades',
    'SELECT hiden_note FROM trades',
    'SELECT hiden_note FROM copy',
    'SELECT hiden_note FROM filtered',
    'SELECT * FROM quotes WHERE symbol IN (SELECT hiden_name FROM owners)',
    'WITH filtered AS (SELECT * FROM trades) SELECT * FROM filtered',
    `SELECT count(*) FROM recent GROUP BY ${HOP}`,
    `SELECT count(*) FROM owned GROUP BY ${HOP}`,
    'SELECT count(*) FROM filtered JOIN mine USING (symbol)',
    many((i) => `SELECT symbol || '${i}' FROM ${Object.keys(NAMED)[i % 10]}`, 200, ' UNION ALL '),
    `SELECT * FROM ${nested(200)}`,
  ]
  const requests = [
    ...sqls.map((sql) => ({ sql, tables })),
    { name: 'trades' },
    { name: 'filtered', abilities: { plan: [0], wire: [0] } },
  ]
  for (const request of requests) {
    const response = await ask('POST', '/subscriptions', { client: 'some-phone', ...request })
    const text = await response.text()
    expect(response.ok, JSON.stringify(request)).toBe(false)
    expect(text).not.toMatch(HIDDEN)
  }
  // However deep a query is when it reaches a limit, the fault may be found inside the named one.
  for (let depth = 1; depth < 70; depth++) {
    const sql = `SELECT * FROM ${nested(depth)}`
    expect(await (await ask('POST', '/subscriptions', { client: 'some-phone', sql })).text()).not.toMatch(
      HIDDEN,
    )
  }
})
