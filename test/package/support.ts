import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { afterAll, beforeAll, expect, vi } from 'vitest'
import { ROOT } from '../cli/support.ts'

/** What npm, Vitest and the developer have set for this checkout, which a user's terminal would not have. */
const NOT_A_USERS =
  /^(npm_(?!config_)|npm_config_(local_prefix|omit|loglevel)|INIT_CWD|NODE$|NODE_ENV|NODE_PATH|VITEST|EBBCAST_|CLOUDFLARE_|GIT_)/

function usersEnv() {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !NOT_A_USERS.test(name))),
    PATH: process.env.PATH.split(delimiter)
      .filter((dir) => !dir.includes('node_modules'))
      .join(delimiter),
    NO_COLOR: '1',
    CLOUDFLARE_CF_FETCH_ENABLED: 'false',
    WRANGLER_SEND_METRICS: 'false',
    WRANGLER_SEND_ERROR_REPORTS: 'false',
    WRANGLER_HIDE_BANNER: 'true',
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
    npm_config_fund: 'false',
    npm_config_update_notifier: 'false',
  }
}

/**
 * A user's machine: a folder outside the checkout, with Node 20 on the path. In it, `clone` is a git repository
 * of the working tree. The folder, and whatever still runs there, go when the test file ends.
 */
export function usersMachine() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'ebbcast-user-')))
  const clone = join(dir, 'ebbcast')
  const env = usersEnv()
  const started = []

  /** A shell command, in a process group of its own. */
  function start(command, cwd, more = {}) {
    const stdio = ['ignore', 'pipe', 'pipe']
    const options = { cwd, env: { ...env, ...more }, detached: true, stdio }
    const child = spawn('bash', ['-e', '-o', 'pipefail', '-c', command], options)
    let hasEnded = false
    const running = {
      stdout: '',
      output: '',
      ended: once(child, 'close').then(([code]) => {
        hasEnded = true
        return code
      }),
      /** Waits for a match in what it has printed, and fails if it ends without one. */
      async says(pattern) {
        await vi.waitUntil(() => hasEnded || pattern.test(running.output), 180_000).catch(() => undefined)
        expect(running.output, command).toMatch(pattern)
        return pattern.exec(running.output)
      },
      stop() {
        if (!hasEnded) process.kill(-child.pid, 'SIGTERM')
        return running.ended
      },
    }
    child.stderr.setEncoding('utf8').on('data', (text) => {
      running.output += text
    })
    child.stdout.setEncoding('utf8').on('data', (text) => {
      running.stdout += text
      running.output += text
    })
    started.push(running)
    return running
  }

  /** Gives the standard output of a command that must succeed. */
  async function run(command, cwd, more?) {
    const running = start(command, cwd, more)
    expect(await running.ended, `${command}\n${running.output}`).toBe(0)
    return running.stdout
  }

  function folder(name) {
    mkdirSync(join(dir, name))
    return join(dir, name)
  }

  beforeAll(async () => {
    if (!(await run('node -v', dir)).startsWith('v20.')) {
      const manifest = JSON.stringify({ dependencies: { node: '20' }, allowScripts: { node: true } })
      await run(`echo '${manifest}' > package.json; npm install`, folder('node'))
      env.PATH = join(dir, 'node/node_modules/.bin') + delimiter + env.PATH
    }
    expect(await run('node -v', dir)).toMatch(/^v20\./)

    const listed = execFileSync('git', ['ls-files', '-coz', '--exclude-standard'], {
      cwd: ROOT,
      encoding: 'utf8',
    })
    for (const file of listed.split('\0'))
      if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(clone, file))
    const identity = '-c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false'
    await run(`git init -q; git add .; git ${identity} commit -q --no-verify -m Snapshot`, clone)
    // This saves an install, but not from the git URL. With a link for each, nothing run here can empty the checkout's.
    const [theirs, ours] = [clone, ROOT].map((root) => join(root, 'node_modules'))
    mkdirSync(theirs)
    for (const name of readdirSync(ours).filter((name) => name === '.bin' || name[0] !== '.'))
      symlinkSync(join(ours, name), join(theirs, name))
    cpSync(join(ours, '.lockfile-hash'), join(theirs, '.lockfile-hash'))
  })
  afterAll(async () => {
    await Promise.all(started.map((each) => each.stop()))
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 })
  })
  return { dir, clone, folder, start, run }
}

export const SERVING = /Ebbcast is running at (http:\/\/[\d.:]+),.*export EBBCAST_URL/s
export const DRY_RUN = /env\.RELAY.*--dry-run: exiting now/s
