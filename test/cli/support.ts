import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, vi } from 'vitest'

export const ROOT = join(import.meta.dirname, '../..')
export const MAIN = join(ROOT, 'src/cli/main.ts')

export const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 10 })

/** A folder to run programs in. It, and whatever still runs there, go when the test file ends. */
export function workplace() {
  const dir = mkdtempSync(join(tmpdir(), 'ebbcast-test-'))
  const started = []
  afterAll(async () => {
    await Promise.all(started.map((each) => each.stop()))
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 })
  })

  function launch(program, args, { env = {}, input = '' } = {}) {
    const { EBBCAST_URL: _url, EBBCAST_TOKEN: _token, ...inherited } = process.env
    const child = spawn(program, args, { cwd: dir, env: { ...inherited, ...env } })
    const running = {
      child,
      stdout: '',
      stderr: '',
      ended: once(child, 'close').then(([code]) => ({
        code,
        stdout: running.stdout,
        stderr: running.stderr,
      })),
      lines: () =>
        running.stdout
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line)),
      stop(signal = 'SIGTERM') {
        child.kill(signal)
        return running.ended
      },
    }
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => {
        running[name] += text
      })
    child.stdin.on('error', () => undefined).end(input)
    started.push(running)
    return running
  }

  const start = (args, options?) => launch(process.execPath, [MAIN, ...args], options)
  return {
    dir,
    launch,
    start,
    run: (args, options?) => start(args, options).ended,
    write: (name, text) => writeFileSync(join(dir, name), text),
  }
}

/** Waits for the line that `dev --json` prints. */
export async function served(running) {
  await until(() => expect(running.stdout, running.stderr).toContain('\n'))
  const [{ url, token }] = running.lines()
  return { url, token, env: { EBBCAST_URL: url, EBBCAST_TOKEN: token } }
}
