// Runs one target for capped.ts: `node child.ts TARGET FIRST_SEED COUNT`, or with no seeds its shapes.
import { writeSync } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import { type Case, givesValue } from './harness.ts'
import { TARGETS } from './targets.ts'

/** The cap on the heap does not see typed arrays. This is for the whole process, garbage included. */
const MOST_RESIDENT_KB = 512 * 1024

const [name, first, count] = process.argv.slice(2)
const target = TARGETS[name]
const cases: Case[] = count
  ? Array.from({ length: Number(count) }, (_, i) => Number(first) + i)
  : Object.keys(target.shapes)

let values = 0
for (const which of cases) {
  // Written at once, since a case that hangs or runs out of memory leaves no later chance.
  writeSync(3, `${JSON.stringify(which)}\n`)
  if (givesValue(target, which)) values++
  const { maxRSS } = process.resourceUsage()
  if (maxRSS > MOST_RESIDENT_KB) throw new Error(`The process grew to ${maxRSS} KB.`)
  // Node frees zlib's memory only between turns of the event loop.
  await setImmediate()
}
console.log(values)
