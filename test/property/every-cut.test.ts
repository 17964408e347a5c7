// EBBCAST_SEEDS=5000 runs more scenarios, and EBBCAST_FIRST_SEED=123 EBBCAST_SEEDS=1 repeats one.
import { expect, test } from 'vitest'
import { Cuts } from '../../src/graph/cuts.ts'
import { pinsOf } from '../../src/graph/pins.ts'
import { type Graph, graphOf, type PlanNode, spine } from '../../src/graph/plan.ts'
import { type CompiledQuery, compile } from '../../src/sql/compile.ts'
import { mismatch } from './compare.ts'
import type { Scenario } from './description.ts'
import { expectedResults } from './oracle.ts'
import { Random } from './random.ts'
import { type Observer, runCut, sourceFlows } from './run-cut.ts'
import { describeScenario, generateScenario } from './scenario.ts'

const DEFAULT_SEEDS = 1000
const SEEDS = Number(process.env.EBBCAST_SEEDS ?? DEFAULT_SEEDS)
const FIRST_SEED = Number(process.env.EBBCAST_FIRST_SEED ?? 1)

const MOVABLE = [
  'filter',
  'project',
  'inner join over events',
  'left join over events',
  'inner join over table',
  'left join over table',
  'window',
  'window-aggregate',
  'aggregate over windows',
  'aggregate over table',
  'top-k over table',
]
const PINNED = ['aggregate over events', 'top-k over events']

function kindOf({ spec, kind }: PlanNode) {
  if (spec.op === 'join') return `${spec.outer ? 'left' : 'inner'} join over ${kind}`
  return 'over' in spec ? `${spec.op} over ${spec.over}` : spec.op
}

/** Notes in `seen` which operators had input on which side, and whether a table changed under an open window. */
function observer(graph: Graph, seen: Set<string>): Observer {
  const holding = new Map<number, boolean>()
  return (side, node, operator, inputs) => {
    if (inputs[0].rows.length > 0) seen.add(`${side}: ${kindOf(node)}`)
    if (node.spec.op === 'window') holding.set(node.id, operator.state?.size() !== 0)
    if (inputs[1]?.rows.length > 0 && spine(graph, node.id).some(({ id }) => holding.get(id))) {
      seen.add(`${side}: table changed mid-window`)
    }
  }
}

/** The planner's choices are among all cuts, except where one leaves an operator running on both sides. */
function cutsOf(graph: Graph, compiled: CompiledQuery) {
  const cuts = new Cuts(graph, compiled.root, pinsOf(graph, compiled))
  const each = [...cuts.all(), ...cuts.alongSpine().map(({ cut }) => cut)]
  return new Map(each.map((cut) => [cut.join(), cut])).values()
}

/** Throws if any cut is wrong. Gives what the scenario exercised. */
function check(scenario: Scenario) {
  const compiled = compile({ sql: scenario.sql, tables: scenario.tables }, scenario, scenario.params)
  expect(compiled.output.kind).toBe(scenario.kind)
  const graph = graphOf(compiled.nodes)
  const sources = sourceFlows(scenario, compiled.nodes)
  const expected = expectedResults(scenario)
  const random = new Random(scenario.seed)
  const seen = new Set<string>()
  let first: string[] | undefined

  for (const cut of cutsOf(graph, compiled)) {
    const results = runCut(compiled, cut, sources, random, observer(graph, seen))
    const texts = results.map((rows) => JSON.stringify(rows))
    for (const [step, rows] of results.entries()) {
      // Cuts must agree exactly, to the last digit and in the order of events, so one of them stands for all.
      const wrong = first
        ? texts[step] !== first[step] && `the first cut gave ${first[step]}\n but this one ${texts[step]}`
        : mismatch(scenario.kind, rows, expected[step])
      if (wrong) throw new Error(`Cut [${cut}], step ${step}: ${wrong}`)
    }
    first ??= texts
  }
  expect(first).toBeDefined()

  const stepsWithRows = expected.filter((rows) => rows.length > 0).length
  if (stepsWithRows > 0) seen.add('some rows')
  return { seen, stepsWithRows }
}

test('every legal cut of a generated query gives what SQLite gives', {
  timeout: 120_000 + SEEDS * 200,
}, () => {
  const scenarios = new Map<string, number>()
  const steps = { all: 0, withRows: 0 }
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
    const scenario = generateScenario(seed)
    try {
      const { seen, stepsWithRows } = check(scenario)
      for (const what of seen) scenarios.set(what, (scenarios.get(what) ?? 0) + 1)
      steps.all += scenario.steps.length
      steps.withRows += stepsWithRows
    } catch (cause) {
      throw new Error(`${(cause as Error).message}\n${describeScenario(scenario)}`, { cause })
    }
  }
  if (SEEDS < DEFAULT_SEEDS) return

  const onBothSides = [...MOVABLE, 'table changed mid-window'].flatMap((what) => [
    `edge: ${what}`,
    `phone: ${what}`,
  ])
  for (const what of [...onBothSides, ...PINNED.map((kind) => `edge: ${kind}`)]) {
    expect(scenarios.get(what) ?? 0, what).toBeGreaterThanOrEqual(20)
  }
  expect(PINNED.filter((kind) => scenarios.has(`phone: ${kind}`))).toEqual([])
  expect(scenarios.get('some rows')).toBeGreaterThan(0.8 * SEEDS)
  expect(steps.withRows).toBeGreaterThan(0.5 * steps.all)
})

test('a scenario is plain JSON, and depends on its seed alone', () => {
  for (let seed = 1; seed <= 50; seed++) {
    expect(JSON.parse(JSON.stringify(generateScenario(seed)))).toStrictEqual(generateScenario(seed))
  }
})
