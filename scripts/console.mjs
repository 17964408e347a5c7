// Builds the web console into static files. Usage: node scripts/console.mjs [DIR], by default dist/console.
import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

const SELF = fileURLToPath(import.meta.url)
const ROOT = join(dirname(SELF), '..')
const SOURCE = join(ROOT, 'workers/console')
const OUT_DIR = join(ROOT, 'dist/console')
/** The project's own files that the last build into OUT_DIR read. */
const INPUTS = join(ROOT, 'node_modules/.cache/ebbcast-console.json')

/** Gives the project's own files that it read. */
export async function buildConsole(outDir = OUT_DIR) {
  const { build } = await import('esbuild')
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['main.tsx', 'styles/index.css'].map((file) => ({ in: join(SOURCE, file), out: 'console' })),
    outdir: outDir,
    bundle: true,
    minify: true,
    format: 'esm',
    jsx: 'automatic',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    legalComments: 'none',
    metafile: true,
    write: false,
  })
  const used = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs))
  const copied = readdirSync(join(SOURCE, 'public')).map((name) => join(SOURCE, 'public', name))

  mkdirSync(outDir, { recursive: true })
  for (const { path, contents } of outputFiles) replace(join(outDir, basename(path)), contents)
  for (const file of copied) replace(join(outDir, basename(file)), readFileSync(file))
  replace(join(outDir, 'licenses.txt'), licences(used))
  const own = Object.keys(metafile.inputs).filter((file) => !file.includes('node_modules/'))
  return [...own.map((file) => join(ROOT, file)), ...copied, SELF, join(ROOT, 'package-lock.json')]
}

/** Builds into dist/console, unless that is newer than all that it was built from. */
export async function refreshConsole() {
  const changedAt = (file) => statSync(file).mtimeMs
  try {
    const builtAt = changedAt(join(OUT_DIR, 'console.js'))
    if (JSON.parse(readFileSync(INPUTS, 'utf8')).every((file) => changedAt(file) < builtAt)) return
  } catch {
    // It has never been built, or one of its files is gone.
  }
  const inputs = await buildConsole()
  mkdirSync(dirname(INPUTS), { recursive: true })
  replace(INPUTS, JSON.stringify(inputs))
}

/** A server that is starting beside this build sees whole files, and no stray one. */
function replace(file, contents) {
  const temporary = join(dirname(file), `../.${basename(file)}.${process.pid}`)
  writeFileSync(temporary, contents)
  renameSync(temporary, file)
}

/** The bundled packages' licences ask that their text go with them. */
function licences(files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []))
  const texts = [...folders].sort().map((folder) => {
    const read = (name) => readFileSync(join(ROOT, folder, name), 'utf8')
    const { name, version, license } = JSON.parse(read('package.json'))
    const file = readdirSync(join(ROOT, folder)).find((each) => /^licen[cs]e/i.test(each))
    return `${name} ${version}\n\n${file ? read(file).trim() : license}\n`
  })
  return texts.join(`\n${'-'.repeat(80)}\n\n`)
}

if (process.argv[1] === SELF) await buildConsole(process.argv[2] && resolve(process.argv[2]))
