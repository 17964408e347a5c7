import { type BuildOptions, build } from 'esbuild'
import { entryFiles, ROOT } from '../../src/cli/package.ts'

const WORKERD: BuildOptions = { conditions: ['workerd', 'worker', 'browser'], external: ['cloudflare:*'] }

/** What sets an entry apart from plain, portable JavaScript. */
const OPTIONS: Record<string, BuildOptions> = {
  'file-storage': { platform: 'node' },
  react: { external: ['react'] },
  service: WORKERD,
  worker: WORKERD,
}

/** Libraries are bundled, so that the package depends on none. Gives the files that have code in the result. */
async function bundle(options: BuildOptions): Promise<string[]> {
  const { outputs } = (
    await build({
      absWorkingDir: ROOT,
      bundle: true,
      format: 'esm',
      target: 'es2022',
      ...options,
      metafile: true,
    })
  ).metafile
  return Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs))
}

/** Every export but the client, which has a build of its own. */
export async function buildEntries(): Promise<string[]> {
  const builds = Object.entries(entryFiles()).map(([specifier, file]) => {
    const name = specifier.replace('ebbcast/', '')
    return name === 'client'
      ? []
      : bundle({ entryPoints: [file], outfile: `dist/${name}.js`, ...OPTIONS[name] })
  })
  return (await Promise.all(builds)).flat()
}

/** Split, so that a command loads only its own code. */
export function buildCli(): Promise<string[]> {
  return bundle({
    entryPoints: ['src/cli/main.ts'],
    outdir: 'dist/cli',
    splitting: true,
    platform: 'node',
    target: 'node20',
    external: ['esbuild', 'miniflare', 'wrangler'],
    // For the bundled CommonJS libraries that require Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  })
}
