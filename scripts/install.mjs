// Installs the dependencies when they are missing or older than the lockfile. This file alone runs
// on the system's Node (20 or later); the install brings the Node that every other script uses.
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'

const root = new URL('..', import.meta.url)
const stamp = new URL('node_modules/.lockfile-hash', root)
const wanted = createHash('sha256')
  .update(readFileSync(new URL('package-lock.json', root)))
  .digest('hex')

if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== wanted) {
  console.error('Installing dependencies…')
  // npm reports on standard error, so that a command's own output stays fit for a pipe.
  const { status } = spawnSync('npm ci --include=dev --loglevel=error', {
    cwd: root,
    shell: true,
    stdio: ['ignore', 2, 2],
  })
  if (status !== 0) process.exit(status ?? 1)
  writeFileSync(stamp, wanted)
}
