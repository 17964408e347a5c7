import { expect, test } from 'vitest'
import type { TopKSpec } from '../../src/graph/plan.ts'
import { changesOf, signed, start } from './support.ts'

function greatest(rest: Partial<TopKSpec> = {}) {
  const order = [{ col: 0, descending: true, nullsFirst: true }]
  return start({ op: 'top-k', over: 'table', order, limit: 2, offset: 0, ...rest }, 'table')
}

test('a delete lets the next row in', () => {
  const top = greatest()
  expect(top.step([{ rows: [[1], [2], [3]] }]).rows).toEqual([[3], [2]])
  expect(changesOf(top.step([signed([-1, [3]])]))).toEqual([
    [-1, [3]],
    [1, [1]],
  ])
  expect(top.keyframe().rows).toEqual([[2], [1]])
})

test('a change below the limit gives nothing', () => {
  const top = greatest()
  top.step([{ rows: [[1], [5], [6]] }])
  expect(top.step([signed([-1, [1]], [1, [2]])]).rows).toEqual([])
})

test('each copy of a row takes a place', () => {
  const top = greatest({ limit: 3 })
  top.step([signed([1, [1]], [4, [2]])])
  top.step([signed([-2, [2]])])
  expect(top.keyframe().rows).toEqual([[2], [2], [1]])
})

test('over events it keeps only the rows up to offset and limit', () => {
  const top = greatest({ over: 'events', offset: 1 })
  top.step([{ rows: Array.from({ length: 500 }, (_, i) => [(i * 7) % 500]) }])
  expect(top.keyframe().rows).toEqual([[498], [497]])
  expect(top.state.size()).toBe(3)
})

test('a large batch gives the same rows as one row at a time', () => {
  const rows = Array.from({ length: 300 }, (_, i) => [(i * 37) % 101, i])
  const [atOnce, singly] = [greatest({ limit: 20 }), greatest({ limit: 20 })]
  for (const part of [rows.slice(0, 100), rows.slice(100)]) atOnce.step([{ rows: part }])
  for (const row of rows) singly.step([{ rows: [row] }])
  expect(atOnce.keyframe()).toEqual(singly.keyframe())
})

test('LIMIT 0 gives and keeps nothing', () => {
  const top = greatest({ limit: 0 })
  expect(top.step([{ rows: [[1]] }]).rows).toEqual([])
  expect(top.state.size()).toBe(0)
})
