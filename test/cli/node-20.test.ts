import { spawnSync } from 'node:child_process'
import { mkdirSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { build } from 'esbuild'
import { beforeAll, expect, it } from 'vitest'
import { MAIN, ROOT, serveFeeds, workplace } from './support.ts'

const place = workplace()
const feeds = serveFeeds()

/** Node 20 if there is one on the path, and else this one without what it has gained. */
const [program, ...flags] = process.env.PATH.split(delimiter)
  .map((dir) => [join(dir, 'node')])
  .find(([node]) => spawnSync(node, ['-v']).stdout?.toString().startsWith('v20.')) ?? [
  process.execPath,
  '--no-experimental-sqlite',
  '--no-experimental-strip-types',
]

const run = (args, input?) => place.launch(program, [...flags, 'main.mjs', ...args], { input }).ended

beforeAll(async () => {
  // What is left out cannot be found from the folder, so to load it is to fail.
  const external = ['wrangler', 'miniflare']
  const esbuild = join(ROOT, 'node_modules/esbuild/lib/main.js')
  const outfile = join(place.dir, 'main.mjs')
  await build({
    entryPoints: [MAIN],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external,
    plugins: [
      {
        name: 'esbuild',
        setup: (on) => on.onResolve({ filter: /^esbuild$/ }, () => ({ path: esbuild, external: true })),
      },
    ],
    banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
  })
})

it('gives its help and its version', async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  expect(await run(['--version'])).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' })
  expect(await run(['--help'])).toMatchObject({ code: 0, stderr: '' })
})

it('runs SQL from standard input over a file', async () => {
  place.write('n.csv', 'n\n1\n2\n')
  const result = await run(
    ['query', '-', '--stream', 'ns=n.csv', '--json'],
    'SELECT sum(n) AS total FROM ns;\n',
  )
  expect(result).toEqual({ code: 0, stdout: '[{"total":3}]\n', stderr: '' })
})

it('places a workload', async () => {
  const { stdout } = await run(['plan', '--generate', '1', '--queries', '3'])
  expect(JSON.parse((await run(['plan', '-', '--json'], stdout)).stdout).energy).toBeGreaterThan(0)
})

it('runs a pipe over feeds', async () => {
  const { stdout, stderr } = await run(['pipe', 'run', '-', '--json'], feeds.opml('a', 'b', 'gone'))
  expect(JSON.parse(stdout).items, stderr).toHaveLength(4)
})

it('loads a project file in TypeScript, with the files that it imports and reads', async () => {
  mkdirSync(join(place.dir, 'parts'))
  place.write('parts/name.txt', 'read beside it')
  place.write(
    'parts/name.ts',
    "import { readFileSync } from 'node:fs'\nexport const name: string = readFileSync(new URL('name.txt', import.meta.url), 'utf8')",
  )
  place.write(
    'ebbcast.config.ts',
    "import { defineConfig } from 'ebbcast/config'\nimport { name } from './parts/name.ts'\nthrow new Error(typeof defineConfig + ', ' + name)",
  )
  expect((await run(['apply'])).stderr).toBe('ebbcast.config.ts cannot be loaded. function, read beside it\n')
})

it('says which Node a dev server needs', async () => {
  expect(await run(['dev', '--port', '0'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('needs Node 22.19'),
  })
})
