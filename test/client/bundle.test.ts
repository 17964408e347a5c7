import { runInNewContext } from 'node:vm'
import { gzipSync } from 'node:zlib'
import { build } from 'esbuild'
import { expect, it } from 'vitest'
import { ADMIN, ORIGIN, until } from '../support/api.ts'
import { simulatedChannel } from '../support/simulated.ts'

const { outputFiles, metafile } = await build({
  entryPoints: ['src/client/index.ts'],
  bundle: true,
  minify: true,
  globalName: 'sdk',
  write: false,
  metafile: true,
})
const [{ text }] = outputFiles

it('the SDK fits 25 KB gzipped, and holds no SQL parser', () => {
  expect(gzipSync(text).length).toBeLessThanOrEqual(25_000)
  expect(Object.keys(metafile.inputs).filter((path) => /^src\/(sql|edge|formats)\//.test(path))).toEqual([])
})

it.each(['sorted', 'indexed'])(
  'the SDK runs on a %s channel with no streaming fetch, DecompressionStream, TextDecoder or crypto',
  async (organization) => {
    const channel = await simulatedChannel(
      { organization, placement: 'client-ops' },
      { notes: { columns: { text: 'text' } } },
    )
    const fetch = async (url, init) =>
      Object.defineProperty(await channel.fetch(url, init), 'body', { value: undefined })
    const sdk = runInNewContext(`${text}; sdk`, { setTimeout, clearTimeout, AbortController, fetch })
    const client = sdk.connect(ORIGIN, { channel: channel.name, token: ADMIN })
    const query = client.watch('SELECT upper(text) AS loud FROM notes')
    await query.ready()
    const notes = Array.from({ length: 100 }, (_, i) => ({ text: `grüße 🌊 ${i}` }))
    await channel.push('notes', notes)
    await channel.cycle()
    await until(() =>
      expect(query.current.rows).toEqual(notes.map(({ text }) => ({ loud: text.toUpperCase() }))),
    )
    await client.close()
  },
)
