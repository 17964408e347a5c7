import { describe, expect, it } from 'vitest'
import { counting, jobChannel, READINGS } from './support.ts'

const sql = (text, more = {}) => ({ sql: text, output: 'out', ...more })

describe('a job that cannot run is refused by its cause, and changes nothing', () => {
  it.each([
    [{}, 'A job has from 1 to 100 nodes'],
    [{ a: {} }, 'In the node "a": A node has exactly one of'],
    [{ a: { ...counting(), element: 'cuont' } }, 'no element "cuont". It has "count". Did you mean "count"?'],
    [{ a: { ...counting(), ouputs: {} } }, 'Did you mean "outputs"?'],
    [{ a: { element: 'count' } }, 'The input "in" needs a source'],
    [{ a: { ...counting(), outputs: { up: 'x' } } }, 'no output "up". It has "out".'],
    [{ a: { ...counting(), args: { by: '2' } } }, 'by: Invalid input: expected number'],
    [{ a: { ...counting(), args: { bye: 2 } } }, 'Did you mean "by"?'],
    [{ a: counting('x', { selector: 'n >' }) }, 'In the node "a": Line 1, column 4: Expected'],
    [{ a: counting('x', { selector: 'n >' }) }, 'the selector ends'],
    [{ a: counting('x', { from: 'a', streams: 'b' }) }, 'Give either from or streams'],
    [{ a: counting('x', { from: 'c' }) }, 'There is no node "c"'],
    [
      { a: counting('x', { from: 'b.up' }), b: counting() },
      '"b.up" does not name one output. That node has "b.out"',
    ],
    [{ a: counting('x', { from: 'b' }), b: counting('y', { from: 'a' }) }, 'in a cycle: a → b → a'],
    [{ a: counting('x', { streams: 'x' }) }, `"x" is its own job's output`],
    [
      { a: counting('x', { from: 'b' }), b: { sql: 'SELECT n FROM readings' } },
      'cannot read "b", which has no column "at"',
    ],
    [{ a: counting('x'), b: counting('X') }, 'A stream has one writer'],
    [{ a: counting('readings', {}) }, 'The stream "readings" exists already'],
    [{ a: { sql: 'SELECT n FROM readings' } }, 'Its result goes nowhere'],
    [{ a: sql('SELECT n FROM later') }, 'declare it under `inputs`'],
    [{ a: sql('SELECT 1 AS n FROM t', { inputs: { t: { streams: 'x' } } }) }, 'A tap needs a format'],
    [{ a: sql('SELECT sum(n) AS n FROM readings') }, 'needs a "key"'],
    [{ a: sql('SELECT n FROM readings', { key: ['n'] }) }, 'has no "key"'],
    [{ a: sql('SELECT n AS _deleted FROM readings') }, 'A column cannot have this name'],
    [{ a: sql('SELECT n FROM readings', { time: 'n' }) }, 'must be a timestamp'],
    [{ a: sql('SELECT n FROM readings WHERE n > $least') }, 'least'],
    [{ a: { pipe: { operators: {}, output: 'b' }, everyMs: 1000, output: 'x' } }, 'In the node "a"'],
  ])('%j', async (nodes, words) => {
    const channel = await jobChannel()
    const refusal = await channel.refused('PUT', '/jobs/j', { nodes })
    expect(refusal.detail).toContain(words)
    expect(refusal.status).toBeLessThan(500)
    expect((await channel.ok('GET', '/streams')).streams).toHaveLength(1)
    expect((await channel.ok('GET', '/plan')).operators).toEqual([])
    expect((await channel.refused('GET', '/jobs/j')).code).toBe('unknown-job')
  })
})

describe('a cycle among jobs', () => {
  it('is refused with its path, whether by names, formats, taps or SQL', async () => {
    const channel = await jobChannel({})
    await channel.job('first', { a: counting('one', { streams: 'three' }) })
    await channel.ok('PUT', '/taps/two', { ...READINGS, streams: 'one' })
    for (const node of [
      counting('three', { streams: 'two' }),
      { sql: 'SELECT * FROM two', output: 'three' },
    ]) {
      expect((await channel.refused('PUT', '/jobs/last', { nodes: { node } })).detail).toContain(
        '"jobs/last" reads "two" from "taps/two", and "taps/two" reads "one" from "jobs/first", and "jobs/first" reads "three" from "jobs/last"',
      )
    }
    expect((await channel.refused('PUT', '/jobs/last', { nodes: { a: counting('three', {}) } })).code).toBe(
      'conflict',
    )
    expect((await channel.nodes('first')).a.inputs.in.streams).toEqual([])
    await channel.job('last', { a: counting('four', {}) })
  })

  it('is refused where a job that is put again would read itself', async () => {
    const channel = await jobChannel()
    await channel.job('j', { a: sql('SELECT n FROM readings') })
    const refusal = await channel.refused('PUT', '/jobs/j', { nodes: { a: sql('SELECT n FROM out') } })
    expect(refusal.detail).toContain('"jobs/j" reads "out" from "jobs/j"')
  })
})
