// npm runs this before it packs a folder, which it also does to install from a git URL. It may be on Node 20.
import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

const root = resolve(fileURLToPath(import.meta.url), '../..')
const has = (path) => existsSync(resolve(root, path))
const { npm_command, npm_config_local_prefix, _PACOTE_NO_PREPARE_: isFromGit } = process.env

// A checkout's `npm ci` needs no build. Nor does npm's install in a git clone, after which it runs this again.
const isOnlyInstalling = npm_config_local_prefix === root && (npm_command === 'ci' || isFromGit)

// An installed copy has no source, and is built already.
if (has('src') && !isOnlyInstalling) {
  if (!has('node_modules/esbuild')) await import('./install.mjs')
  // npm has put the checkout's own Node first on the path.
  const { status } = spawnSync('node scripts/build.ts', { cwd: root, shell: true, stdio: 'inherit' })
  process.exit(status ?? 1)
}
