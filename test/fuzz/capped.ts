import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { type Case, describeCase } from './harness.ts'
import { TARGETS } from './targets.ts'

const HEAP_MB = 128
/** For one case. Generous, because it only ends a hang. */
const CASE_MS = 60_000

/** Runs a target's seeds, or else its shapes, in a process with a small heap. Gives how many ended in a value. */
export async function runCapped(name: string, seeds?: { first: number; count: number }): Promise<number> {
  const range = seeds ? [`${seeds.first}`, `${seeds.count}`] : []
  const child = spawn(
    process.execPath,
    [`--max-old-space-size=${HEAP_MB}`, join(import.meta.dirname, 'child.ts'), name, ...range],
    { stdio: ['ignore', 'pipe', 'pipe', 'pipe'] },
  )
  const watchdog = setTimeout(() => child.kill('SIGKILL'), CASE_MS)
  let current: Case | undefined
  createInterface(child.stdio[3] as Readable).on('line', (line) => {
    current = JSON.parse(line)
    watchdog.refresh()
  })
  const [output, errors, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ])
  clearTimeout(watchdog)
  if (status === 0) return Number(output)
  const which = current === undefined ? 'Starting' : describeCase(TARGETS[name], current)
  throw new Error(
    `${which}, ${child.killed ? `took over ${CASE_MS} ms` : `failed:\n${errors.slice(0, 3000)}`}`,
  )
}
