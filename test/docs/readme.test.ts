import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { usersMachine } from '../package/support.ts'
import { blocksOf, Reader } from './reader.ts'

const machine = usersMachine()

/** What the README's app takes as given. */
const SETTING = `
const { EBBCAST_URL: url, EBBCAST_TOKEN: token } = process.env
const holdings = [{ symbol: 'ACME', paid: 100, shares: 10 }]
const draw = (rows) => console.log(JSON.stringify(rows))
`
const TRADES = {
  columns: { at: 'timestamp', symbol: 'text', exchange: 'text', price: 'number' },
  time: 'at',
}

async function runApp(reader, code) {
  const write = (name, value) => writeFileSync(join(reader.cwd, name), JSON.stringify(value))
  write('timed.json', { channels: { markets: { streams: { trades: TRADES } } } })
  await reader.run('npx ebbcast apply --config timed.json --yes --prune --destroy-data')
  writeFileSync(join(reader.cwd, 'app.js'), `${SETTING}${code}await profit.ready(); console.log('ready')`)
  const app = reader.start('node app.js')
  await app.says(/ready/)

  const trade = (seconds, exchange, price) => ({
    at: new Date(Date.now() + seconds * 1000),
    symbol: 'ACME',
    exchange,
    price,
  })
  write('trades.json', [trade(0, 'NASDAQ', 104), trade(0, 'NYSE', 200), trade(50, 'NYSE', 200)])
  await reader.run('npx ebbcast push trades.json --channel markets --stream trades')
  await app.says(/"symbol":"ACME","window_end":"[^"]+","profit":40\}/)
}

it("the README's commands and its app work as written, up to a dry run of the deploy", async () => {
  const blocks = blocksOf('README.md')
  expect(blocks.map(({ language }) => language)).toEqual(expect.arrayContaining(['sh', 'ts']))
  const reader = new Reader(machine)
  for (const block of blocks)
    await (block.language === 'ts' ? runApp(reader, block.text) : reader.follow(block))
})

it("a new project's README has no command that the getting-started page does not run", () => {
  const commandsIn = (page) =>
    blocksOf(page).flatMap(({ text }) => text.match(/np[mx] (run \w+|ebbcast \w+|\w+)/g) ?? [])
  const own = commandsIn('templates/project/README.md')
  expect(own).toContain('npm start')
  expect(commandsIn('docs/getting-started.md')).toEqual(expect.arrayContaining(own))
})
