import { expect, it } from 'vitest'
import { workplace } from './support.ts'

const { run } = workplace()

it.concurrent.each(['dev', 'push', 'watch', 'query', 'pipe', 'token', 'types'])(
  '%s has help with an example',
  async (name) => {
    const { code, stdout } = await run([name, '--help'])
    expect(code).toBe(0)
    expect(stdout).toContain(`Example:\n  ebbcast ${name} `)
  },
)

it.concurrent.each([
  ['wacth', 'Did you mean "watch"?'],
  ['watch q --chanel c', 'Did you mean "--channel"?'],
  ['watch q', '--channel is required'],
  ['watch q --channel a --channel b', '--channel can be given only once'],
  ['watch q --channel c --url localhost:1', 'must be a URL'],
  ['query SELECT 1', 'Put the SQL in quotes'],
  ['query q --stream trades=t.csv --time trade.at', 'Did you mean "trades"?'],
  ['query q --date-order ymd', '--date-order takes "dmy" or "mdy"'],
  ['push t.csv --channel c', '--stream is required'],
  ['push t.csv --channel c --stream s --time at', 'need --create'],
  ['token --channel c --scope listen --ttl 60', '--ttl takes a duration'],
  ['pipe lsit', 'Did you mean "list"?'],
  ['pipe put .. p.json --channel c', "A pipe's name is"],
  ['pipe run news', 'add --channel'],
  ['pipe run news.json --channel c', 'leave out --channel'],
  ['dev --port 70000', '--port takes a whole number'],
])('"%s" is wrong usage', async (line, message) => {
  expect(await run(line.split(' '))).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(message),
  })
})
