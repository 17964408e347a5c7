import { buildClient } from '../../scripts/build-client.ts'
import { type Benchmark, mean } from '../benchmark.ts'
import { SCENES } from './apps.ts'
import { type Conditions, type Outcome, replay, type Spent, type Way } from './replay.ts'
import { printOutcomes, printShares } from './tables.ts'

const HEADLINE: Conditions = { freshMs: 60_000, profile: 'lte' }
const OTHERS: Conditions[] = [
  { freshMs: 5000, profile: 'lte' },
  { freshMs: 60_000, profile: 'wifi' },
]

export const run: Benchmark = async ({ quick }) => {
  const { code, gzippedBytes, sources } = await buildClient()
  const sql = sources.filter((path) => path.startsWith('src/sql/'))
  if (sql.length > 0) throw new Error(`The SDK holds ${sql.join(', ')}.`)

  const scenes = SCENES.map(({ load, apps }) => ({ recording: load(), apps }))
  const play = async (conditions: Conditions, variants: boolean): Promise<Outcome[]> => {
    const outcomes: Outcome[] = []
    for (const { recording, apps } of scenes) {
      const own = apps.filter(({ role }) => (role === 'variant') === variants)
      outcomes.push(...(await replay(recording, own, conditions, code)))
    }
    printOutcomes(conditions, outcomes)
    return outcomes
  }
  const outcomes = await play(HEADLINE, false)
  printShares(outcomes)
  if (!quick) await play(HEADLINE, true)
  for (const conditions of quick ? [] : OTHERS) await play(conditions, false)

  const over = (role: string, baseline: Way, way: Way, of: (spent: Spent) => number): number => {
    const own = outcomes.filter(({ app }) => app.role === role)
    return Math.exp(mean(own.map(({ by }) => Math.log(of(by[baseline]) / of(by[way])))))
  }
  const joules = (spent: Spent): number => spent.joules
  const bytes = (spent: Spent): number => spent.bytes
  const laterBytes = (spent: Spent): number => spent.bytes - spent.openingBytes
  const figures = (way: Way, suffix: string): Record<string, number> => ({
    [`energy-vs-push${suffix}`]: over('busy', 'push', way, joules),
    [`bytes-vs-batched${suffix}`]: over('busy', 'gzipped', way, bytes),
    [`bytes-vs-batched-once-connected${suffix}`]: over('busy', 'gzipped', way, laterBytes),
    [`bytes-vs-batched-objects${suffix}`]: over('busy', 'objects', way, bytes),
    [`bytes-vs-deflate-stream${suffix}`]: over('busy', 'streamed', way, bytes),
  })
  return {
    ...figures('keyed', ''),
    ...figures('ebbcast', '-unkeyed'),
    'quiet-energy-vs-push': over('quiet', 'push', 'ebbcast', joules),
    'client-kb': gzippedBytes / 1000,
  }
}
