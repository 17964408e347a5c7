// Builds dist/, which is what the package ships. Nothing in a checkout needs it.
import { chmodSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { ROOT } from '../src/cli/package.ts'
import { buildDeclarations } from './build/declarations.ts'
import { buildCli, buildEntries } from './build/modules.ts'
import { noticesOf } from './build/notices.ts'
import { buildClient } from './build-client.ts'

const DIST = join(ROOT, 'dist')

// The rest is written over in place, since a dev server may be serving the console.
for (const folder of ['cli', 'types']) rmSync(join(DIST, folder), { recursive: true, force: true })
mkdirSync(DIST, { recursive: true })

const { buildConsole }: { buildConsole(outDir: string): Promise<unknown> } = await import(
  pathToFileURL(join(ROOT, 'scripts/console.mjs')).href
)
const [client, entries, cli] = await Promise.all([
  buildClient(),
  buildEntries(),
  buildCli(),
  buildDeclarations(join(DIST, 'types')),
  buildConsole(join(DIST, 'console')),
])
writeFileSync(join(DIST, 'client.js'), client.code)
writeFileSync(join(DIST, 'client.js.map'), client.map)
writeFileSync(join(DIST, 'NOTICES.txt'), noticesOf([...entries, ...cli]))
chmodSync(join(DIST, 'cli/main.js'), 0o755)
// Standard output is `npm pack`'s, for the tarball's name.
console.error('Built dist/.')
