import { mean, printTable, rounded } from '../benchmark.ts'
import { median, range, timed } from '../dataflow/measures.ts'
import { heapBytes } from './inspector.ts'
import { type Rig, withRig } from './rig.ts'
import { TRIALS, type Trial } from './trials.ts'

const FACTOR = 10
/** The heap moves by this much with compiled code alone, so less than this counts as this. */
const LEAST_HEAP_KB = 250
const HEAP = 'heap, KB'

/** By what was measured. */
type Costs = Record<string, number>

/** The worst growth in time or memory when events, queries, keys or phones grow tenfold. */
export async function growth10x(quick: boolean): Promise<number> {
  const rows: {
    grows: string
    from: number
    measure: string
    small: number
    large: number
    growth: number
  }[] = []
  // Each size has a workerd, so that the small runs do not pay for the large one's heap.
  await withRig((smallRig) =>
    withRig(async (largeRig) => {
      for (const [grows, trial] of Object.entries(TRIALS)) {
        await Promise.all([smallRig, largeRig].map((rig) => costsOf(trial, rig, 1)))
        const rounds: [small: Costs, large: Costs][] = []
        for (const _ of range(quick ? 1 : 5)) rounds.push(await compare(trial, smallRig, largeRig))
        for (const measure of Object.keys(rounds[0][0])) {
          const [small, large] = [0, 1].map((size) =>
            Math.round(median(rounds.map((each) => each[size][measure]))),
          )
          const growth = rounded(median(rounds.map(([small, large]) => large[measure] / small[measure])), 2)
          rows.push({ grows, from: trial.size, measure, small, large, growth })
        }
      }
    }),
  )
  printTable('Growth: the cost of ten times as many', rows)
  return Math.max(...rows.map(({ growth }) => growth))
}

/** Small runs are made between the laps of the large one, so that both meet the same load on the machine. */
async function compare(trial: Trial, smallRig: Rig, largeRig: Rig): Promise<[Costs, Costs]> {
  const smalls: Costs[] = []
  const large = await costsOf(trial, largeRig, FACTOR, async (lap) => {
    if (lap % 3 === 1) smalls.push(await costsOf(trial, smallRig, 1))
  })
  const small = Object.keys(large).map((measure) => {
    const values = smalls.map((costs) => costs[measure])
    return [measure, measure === HEAP ? median(values) : mean(values)]
  })
  return [Object.fromEntries(small), large]
}

async function costsOf(
  trial: Trial,
  rig: Rig,
  laps: number,
  afterLap?: (lap: number) => Promise<void>,
): Promise<Costs> {
  const costs: Costs = {}
  const before = await heapBytes(rig)
  let lap = 0
  await trial.run(rig, {
    laps,
    async time(name, work) {
      costs[`${name}, ms`] = (costs[`${name}, ms`] ?? 0) + (await timed(work))
      await afterLap?.(lap++)
    },
    async weigh() {
      costs[HEAP] = Math.max(LEAST_HEAP_KB, ((await heapBytes(rig)) - before) / 1000)
    },
  })
  return costs
}
