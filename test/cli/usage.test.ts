import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { ROOT, workplace } from './support.ts'

const { run } = workplace()

it('lists every command, and each has help with an example and --json', async () => {
  const { stdout } = await run(['--help'])
  const files = readdirSync(join(ROOT, 'src/cli/commands'))
  for (const name of files.map((file) => file.replace('.ts', ''))) {
    const { summary, help } = Object.values(await import(`../../src/cli/commands/${name}.ts`)).find(
      (each) => each.help,
    )
    expect(stdout).toContain(`  ${name.padEnd(9)}${summary}\n`)
    expect(help).toContain(`Example:\n  ebbcast ${name} `)
    expect(help).toContain('--json')
  }
  expect(await run(['help', 'status'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Usage: ebbcast status/),
  })
})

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
