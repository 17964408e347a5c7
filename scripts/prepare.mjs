// npm runs this before it packs a folder, which it also does to install from a git URL. It may be on Node 20.
import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

const root = resolve(fileURLToPath(import.meta.url), '../..')
const has = (path) => existsSync(resolve(root, path))
const { npm_command, npm_config_local_prefix } = process.env

// An installed copy is built already, and a checkout's own `npm ci` needs no build.
if (has('src') && !(npm_command === 'ci' && npm_config_local_prefix === root)) {
  if (!has('node_modules/esbuild')) await import('./install.mjs')
  // npm has put the checkout's own Node first on the path.
  const { status } = spawnSync('node scripts/build.ts', { cwd: root, shell: true, stdio: 'inherit' })
  process.exit(status ?? 1)
}
