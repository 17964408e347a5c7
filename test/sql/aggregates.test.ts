import { expect, test } from 'vitest'
import { expectRefusal, rows } from './support.ts'

test.each([
  ['count(DISTINCT points)', 4, 0],
  ['count(ALL points)', 5, 0],
  ['sum(DISTINCT points)', 15, null],
  ['avg(DISTINCT points)', 3.75, null],
  ['max(DISTINCT points)', 7, null],
  ['count(*) FILTER (WHERE points > 2)', 3, 0],
  ['count(*) FILTER (WHERE NULL)', 0, 0],
  ['sum(points) FILTER (WHERE id > 9)', null, null],
  ['count(DISTINCT team) FILTER (WHERE points < 7)', 1, 0],
  ['bool_and(points = 5) FILTER (WHERE id < 3)', true, null],
  ['count(*) FILTER (WHERE id IN (SELECT id FROM lots))', 3, 0],
  ['first(id, points)', 6, null],
  ['first(team ORDER BY points)', 'x', null],
  ['last(id ORDER BY points)', 4, null],
  ['first(id ORDER BY points DESC)', 4, null],
  ['first(id, points) FILTER (WHERE points = 5)', 1, null],
  ['last(id, points) FILTER (WHERE points = 5)', 2, null],
])('%s is %j, and %j over no rows', (call, expected, empty) => {
  expect(rows(`SELECT ${call} FROM scores`)).toEqual([[expected]])
  expect(rows(`SELECT ${call} FROM scores WHERE id < 0`)).toEqual([[empty]])
})

test('a group stays when FILTER leaves out all its rows', () => {
  expect(rows('SELECT count(*) FILTER (WHERE points > 5) FROM scores GROUP BY team').flat()).toEqual([
    0, 0, 1,
  ])
})

test("first and last go by the stream's time, and pass over nulls", () => {
  expect(rows("SELECT first(price), last(price), last(size) FROM trades WHERE symbol = 'A'")).toEqual([
    [10, 30, 1],
  ])
})

test('a value that is in several panes of a hopping window counts once', () => {
  const sql = "SELECT count(DISTINCT symbol), last(price) FROM trades GROUP BY hop('1 m', '2 m')"
  expect(rows(sql).slice(0, 2)).toEqual([
    [2, 20],
    [3, 5],
  ])
})

test.each([
  ['SELECT ▸first(points) FROM scores', 'no time column'],
  ['SELECT ▸first(price) FROM (SELECT price FROM trades) t', 'no time column'],
  ['SELECT ▸last(id ORDER BY team, points) FROM scores', 'at most one column'],
  ['SELECT ▸sum(id ORDER BY team) FROM scores', 'Only first() and last()'],
  ['SELECT ▸count(DISTINCT id, team) FROM scores', 'one argument'],
  ['SELECT ▸abs(DISTINCT id) FROM scores', 'only for aggregates'],
  ['SELECT ▸abs(id) FILTER (WHERE true) FROM scores', 'only for aggregates'],
  ['SELECT count(*) FILTER (▸id > 1) FROM scores', 'Expected WHERE'],
  ['SELECT count(*) FILTER (WHERE ▸id) FROM scores', 'must be a boolean'],
  ['SELECT count(*) FILTER (WHERE ▸count(*) > 1) FROM scores', 'inside another aggregate'],
])('%s is refused', (marked, words) => expectRefusal(marked, words))
