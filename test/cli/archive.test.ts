// test/upgrades has these commands against workerd. Here the server is one that fails.
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { expect, it, onTestFinished } from 'vitest'
import { lineOf } from '../../src/edge/archive/file.ts'
import { workplace } from './support.ts'

const { run, write, dir } = workplace()
const HEADER = lineOf({
  ebbcastExport: 1,
  export: 'x',
  channel: 'c',
  settings: {},
  types: [],
  typesInUse: [],
  objects: [],
})

async function answering(body, type = 'application/x-ndjson') {
  const server = createServer((_, response) => response.writeHead(200, { 'content-type': type }).end(body))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return {
    env: {
      EBBCAST_URL: `http://127.0.0.1:${server.address().port}`,
      EBBCAST_TOKEN: 'admin-secret-for-tests',
    },
  }
}

it.each([
  ['is cut short', HEADER, 'cut short'],
  [
    'ends in an error',
    Buffer.concat([HEADER, lineOf({ end: true, export: 'x', problem: { detail: 'It broke.' } })]),
    'It broke.',
  ],
])('an export that %s leaves the last good file as it was', async (_, body, words) => {
  write('backup.ndjson', 'the last good one')
  const { code, stderr } = await run(['export', 'backup.ndjson', '--channel', 'c'], await answering(body))
  expect([code, stderr]).toEqual([1, expect.stringContaining(words)])
  expect(readFileSync(join(dir, 'backup.ndjson'), 'utf8')).toBe('the last good one')
  expect(readdirSync(dir).filter((name) => name.startsWith('backup'))).toHaveLength(1)
})

it.each([
  ['has no last line', HEADER, 'It is cut short'],
  ['is half of a compressed one', gzipSync(HEADER).subarray(0, 40), 'damaged or cut short'],
  ['is a CSV', 'a,b\n1,2\n', 'not JSON'],
])('import says so of a file that %s', async (_, bytes, words) => {
  write('given', bytes)
  const { code, stderr } = await run(
    ['import', 'given'],
    await answering('{"import":"i","done":false}', 'application/json'),
  )
  expect([code, stderr]).toEqual([1, expect.stringContaining(words)])
})
