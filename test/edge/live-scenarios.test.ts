// EBBCAST_SEEDS and EBBCAST_FIRST_SEED work here as in the every-cut test.
import { expect, it } from 'vitest'
import { toRecords } from '../../src/formats/events.ts'
import { Cuts } from '../../src/graph/cuts.ts'
import { pinsOf } from '../../src/graph/pins.ts'
import { graphOf } from '../../src/graph/plan.ts'
import { declarationOf } from '../../src/schema.ts'
import { mismatch } from '../property/compare.ts'
import { expectedResults } from '../property/oracle.ts'
import { Random } from '../property/random.ts'
import { describeScenario, generateScenario } from '../property/scenario.ts'
import { record, until } from '../support/api.ts'
import { simulatedChannel } from '../support/simulated.ts'

const SEEDS = Number(process.env.EBBCAST_SEEDS ?? 120)
const FIRST_SEED = Number(process.env.EBBCAST_FIRST_SEED ?? 1)

const TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/
const asRows = (objects, like) =>
  objects.map((object) =>
    Object.values(object).map((value, c) =>
      TIMESTAMP.test(value) && like.some((row) => typeof row[c] === 'number') ? Date.parse(value) : value,
    ),
  )

async function deploy(scenario, random) {
  const streams = scenario.streams.map(({ name, schema, latenessMs }) => [
    name,
    { ...declarationOf(schema), latenessMs, idleMs: Number.MAX_SAFE_INTEGER },
  ])
  const organization = random.pick(['sorted', 'indexed', 'clustered'])
  const channel = await simulatedChannel(
    { organization, placement: 'server-ops' },
    Object.fromEntries(streams),
  )
  for (const { name, sql, tables } of scenario.queries) {
    const declared = Object.fromEntries(tables.map((table) => [table.name, declarationOf(table)]))
    await channel.ok('PUT', `/queries/${name}`, { sql, tables: declared })
  }
  return channel
}

function changeLocalTables({ client }, scenario, step) {
  for (const table of scenario.tables) {
    const own = client.table(table.name, declarationOf(table))
    for (const row of step?.local[table.name] ? toRecords(table, step.local[table.name]) : []) {
      if (row._deleted) own.delete(row)
      else own.upsert(row)
    }
  }
}

async function moveToAnyCut({ world, key }, random) {
  const catalog = world.peers.catalog(key)
  const { queries, prefixes } = await catalog.survey()
  const graph = graphOf(prefixes.flatMap((prefix) => prefix.operators))
  const moves = queries.map((query) => ({
    query: query.id,
    cut: random.pick(new Cuts(graph, query.root, pinsOf(graph, query)).all()),
  }))
  await world.peers.disseminator(key).wake(await catalog.publish(moves, {}))
}

/** Loses calls and their answers, and evicts objects in the middle of their work, while the channel ticks. */
async function tickWithFaults(channel, random) {
  const { world } = channel
  world.interfere = ({ slot }) => {
    // Phones' reads come at moments that no seed decides.
    if (slot.kind === 'disseminator') return false
    if (random.chance(0.03)) random.pick([...world.slots.values()]).evict()
    return random.chance(0.04)
  }
  await world.settle(channel.key)
  world.interfere = () => false
}

async function run(scenario, random) {
  const channel = await deploy(scenario, random)
  const expected = expectedResults(scenario)
  const phones = []
  const logs = []
  const watch = async (stepsDone) => {
    if (phones.length === 0 || random.chance(0.5)) {
      phones.push(channel.phone({ listening: random.pick(['whole', 'selected']) }))
      for (const step of [undefined, ...scenario.steps.slice(0, stepsDone)])
        changeLocalTables(phones.at(-1), scenario, step)
    }
    logs.push(await record(phones.at(-1), scenario.sql, { params: scenario.params }))
  }

  await watch(0)
  for (const [i, step] of scenario.steps.entries()) {
    const seen = logs.map((log) => log.inserted.length)
    if (random.chance(0.4)) await moveToAnyCut(channel, random)
    for (const phone of phones) changeLocalTables(phone, scenario, step)
    for (const { name, schema } of scenario.streams) {
      const events = step.tables[name] ?? (step.events[name] && { rows: step.events[name], deleted: [] })
      if (events) await channel.push(name, toRecords(schema, events))
    }
    if (random.chance(0.3))
      for (const slot of channel.world.slots.values()) if (slot.kind !== 'disseminator') slot.evict()
    await tickWithFaults(channel, random)
    await channel.cycle(...(scenario.streams.length > 0 ? phones : []))

    for (const [n, log] of logs.entries()) {
      const rows = scenario.kind === 'table' ? log.query.current.rows : log.inserted.slice(seen[n])
      const wrong = mismatch(scenario.kind, asRows(rows, expected[i]), expected[i])
      if (wrong || log.gaps.length > 0) throw new Error(`Watch ${n}, step ${i}: ${wrong ?? log.gaps}`)
    }
    if (random.chance(0.2)) await watch(i + 1)
  }

  await channel.closePhones()
  await channel.cycle()
  expect(channel.world.reported).toEqual([])
  await channel.close()
  await until(() => {
    const holding = [...channel.world.slots.values()].filter(
      (slot) => slot.kind !== 'directory' && slot.tables > 0,
    )
    expect(holding.map((slot) => slot.kind)).toEqual([])
  })
}

it.each(Array.from({ length: SEEDS }, (_, i) => FIRST_SEED + i))(
  'scenario %i gives what SQLite gives, through moving cuts, late joiners, lost calls and evictions',
  async (seed) => {
    const scenario = generateScenario(seed)
    await run(scenario, new Random(seed)).catch((cause) => {
      throw new Error(`${cause.message}\n${describeScenario(scenario)}`, { cause })
    })
  },
)
