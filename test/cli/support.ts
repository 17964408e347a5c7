import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, vi } from 'vitest'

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
    // Stripping types is most of what a short command costs, and the cache does it once.
    const NODE_COMPILE_CACHE = join(dir, 'compiled')
    const child = spawn(program, args, { cwd: dir, env: { NODE_COMPILE_CACHE, ...inherited, ...env } })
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

/** Serves an RSS feed of two items at every path but /gone and /refusing, until the test file ends. */
export function serveFeeds() {
  const server = createServer(({ url }, response) => {
    if (url === '/refusing') return response.writeHead(410).end()
    if (url === '/gone') return response.writeHead(404).end()
    const item = (title, day) =>
      `<item><title>${title} ${url.slice(1)}</title><pubDate>${day} Mar 2024 10:00:00 GMT</pubDate></item>`
    response.end(
      `<rss version="2.0"><channel><title>Paper</title>${item('Older', 1)}${item('Newer', 2)}</channel></rss>`,
    )
  })
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'))
  afterAll(() => server.close().closeAllConnections())
  const url = (name) => `http://127.0.0.1:${server.address().port}/${name}`
  const opml = (...names) =>
    `<opml><body>${names.map((name) => `<outline xmlUrl="${url(name)}"/>`).join('')}</body></opml>`
  return { url, opml }
}

/** Waits for the line that `dev --json` prints. */
export async function served(running) {
  await until(() => expect(running.stdout, running.stderr).toContain('\n'))
  const [{ url, token }] = running.lines()
  return { url, token, env: { EBBCAST_URL: url, EBBCAST_TOKEN: token } }
}
