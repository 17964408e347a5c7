import { expect, it } from 'vitest'
import { workplace } from './support.ts'

const place = workplace()
const run = (line, input?) => place.run(line.split(' '), { input })

const WORKLOAD = {
  bandwidth: 100,
  indexEntryBytes: 0,
  sources: [{ id: 'ticks', tuples: 10, tupleBytes: 10 }],
  operators: [
    { id: 'filter', input: 'ticks', cycles: 1, selectivity: 0.5, projectivity: 1 },
    { id: 'join', input: 'filter', cycles: 1, selectivity: 8, projectivity: 1 },
  ],
  queries: [{ id: 'q', output: 'join' }],
  clients: [{ speed: 10, processPower: 1, tunePower: 1, powerUpEnergy: 0, queries: ['q'] }],
}

it('plan prints a line for each workload, with an order where it chose one', async () => {
  place.write('bare.json', JSON.stringify(WORKLOAD))
  place.write('wrapped.json', `\ufeff${JSON.stringify({ instance: WORKLOAD }, null, 2)}`)
  const lines = async (flags) =>
    (await run(`plan bare.json wrapped.json --json ${flags}`)).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
  expect(await lines('--algorithm server-ops --organization sorted')).toEqual(
    new Array(2).fill({ cuts: { q: 'join' }, energy: 4 }),
  )
  expect((await lines('--organization clustered'))[0]).toEqual({
    cuts: { q: 'filter' },
    energy: 1,
    order: ['filter'],
  })
})

it('plan reads the workload that it generates', async () => {
  const { stdout } = await run(
    'plan - --algorithm bose-vlook-2',
    (await run('plan --generate 1 --queries 8')).stdout,
  )
  expect(stdout).toMatch(/server-ops J +saved\n.*\n- +8 /)
})

it('plan names the file and the cause of a bad workload', async () => {
  const operators = [{ ...WORKLOAD.operators[0], input: 'join' }, WORKLOAD.operators[1]]
  place.write('loop.json', JSON.stringify({ ...WORKLOAD, operators }))
  expect(await run('plan loop.json')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/loop\.json: .*form a loop/),
  })
  expect(await run('plan loop.json --algorithm fastest')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('bose-vlook-N'),
  })
})

it('plan says when an algorithm ran out of steps', async () => {
  const { stdout: workload } = await run('plan --generate 1 --queries 8')
  expect(await run('plan - --algorithm bose --steps 100', workload)).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/bose stopped at its limit of 100 steps.*--steps/),
  })
  expect((await run('plan - --algorithm bose', workload)).stderr).toBe('')
})

it('plan refuses a workload whose sizes overflow', async () => {
  const operators = WORKLOAD.operators.map((operator) => ({ ...operator, selectivity: 1e300 }))
  expect(
    await run('plan - --algorithm server-ops', JSON.stringify({ ...WORKLOAD, operators })),
  ).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('too large'),
  })
})
