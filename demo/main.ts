import { setTimeout as sleep } from 'node:timers/promises'
import { servePortfolio } from '../examples/portfolio/server.ts'
import { DEFAULT_PORT } from '../src/cli/api.ts'
import { parse, refuseExtra, UsageError } from '../src/cli/command.ts'
import { consoleLink } from '../src/cli/console.ts'
import { type DevServer, startDevServer } from '../src/cli/dev-server.ts'
import { wholeNumber } from '../src/cli/flags.ts'
import { explain, print, warn } from '../src/cli/output.ts'
import { endQuietlyOnClosedPipe, exitWhenStopped } from '../src/cli/stop.ts'
import { Problem } from '../src/problem.ts'
import { APPS } from './apps.ts'
import { DemoChannel, PHONES_PER_APP } from './channel.ts'
import { compare } from './compare.ts'
import { type Feed, openFeeds } from './feeds.ts'
import { NEWS_CHANNEL, NEWS_PIPE, NewsChannel } from './news.ts'
import { openNewsroom } from './newsroom.ts'
import { preview, previewQuery } from './preview.ts'
import { playRound } from './replay.ts'
import { report } from './report.ts'

const CHANNEL = 'demo'
const NEWS_ROWS = 3
const SERVING_ROUND_MS = 2000
const SERVING_ROUNDS_PER_CRON = 5

const HELP = `Usage: npm start -- [--once] [--port N]

Replays flights, earthquakes and a synthetic market to simulated phones, and compares two placements.
Beside that, a pipe merges three synthetic news feeds for one more phone. Then it serves the web
console and an example phone app.

  --once      End after the comparison, instead of serving until Ctrl-C
  --port N    Default ${DEFAULT_PORT}. If it is taken, a free one is used`

const INTRODUCTION = `Ebbcast: live SQL for phones, from the edge. Starting the Worker and its objects in Miniflare…

Replaying real US flights (BTS, 2001), real earthquakes (USGS, 2018) and a synthetic market to two
channels, each with ${APPS.length * PHONES_PER_APP} simulated phones on the real SDK. On one, the planner (best) cuts each query
between edge and phone. On the other (server-ops), the edge runs all that it may.

On a third channel, a pipe merges three feeds of made-up news (RSS, Atom and JSON Feed, served from
here), drops duplicates, geotags and sorts them, and publishes them for one more phone.
`

async function main(args: string[]): Promise<void> {
  const { values, positionals } = parse(args, {
    once: { type: 'boolean' },
    port: { type: 'string', default: String(DEFAULT_PORT) },
    help: { type: 'boolean', short: 'h' },
  })
  if (values.help) return print(HELP)
  refuseExtra(positionals)
  const port = wholeNumber('--port', values.port, 65_535)

  print(INTRODUCTION)
  const server = await startOn(port, !values.once)
  const feeds = openFeeds()
  const best = new DemoChannel(server, CHANNEL)
  const serverOps = new DemoChannel(server, `${CHANNEL}-server-ops`)
  const newsroom = await openNewsroom()
  const news = new NewsChannel(server)
  await Promise.all([best.open('best', feeds), serverOps.open('server-ops', feeds), news.open(newsroom)])

  print('Live rows, as they reach the phones (the SQL is in demo/apps.ts and demo/news.ts):')
  preview(best.phones, print)
  previewQuery('News (synthetic)', news.watch(), NEWS_ROWS, print)
  const comparison = await compare(server, feeds, best, serverOps, print)
  print(['', ...report(comparison)].join('\n'))

  await serverOps.remove()
  if (!values.once) return serve(server, feeds, best)
  await Promise.all([best.hangUp(), news.hangUp()])
  await server.close()
  newsroom.close()
}

function startOn(port: number, console: boolean): Promise<DevServer> {
  return startDevServer({ port, console }).catch((error) => {
    if (!(error instanceof Problem && error.code === 'conflict')) throw error
    print(`Port ${port} is in use, so the demo takes a free one.\n`)
    return startDevServer({ console })
  })
}

async function serve(server: DevServer, feeds: Feed[], channel: DemoChannel): Promise<never> {
  const { url, token } = server
  const app = await servePortfolio({ url, adminToken: token, channel: CHANNEL, port: DEFAULT_PORT + 1 })
  print(`
Serving at ${url} until Ctrl-C. The admin token is ${token}.
The recordings now repeat, with their dates moved on. In another terminal, try:

  npm run -s ebbcast -- watch "SELECT time, mag, place FROM quakes WHERE mag >= 3" \\
    --channel ${CHANNEL} --url ${url} --token ${token}

  curl -H "Authorization: Bearer ${token}" \\
    ${url}/v1/channels/${CHANNEL}/plan

  curl -H "Authorization: Bearer ${token}" \\
    "${url}/v1/channels/${NEWS_CHANNEL}/pipes/${NEWS_PIPE}/run?format=rss"

  npm run -s ebbcast -- pipe run ${NEWS_PIPE} \\
    --channel ${NEWS_CHANNEL} --url ${url} --token ${token}

Or open, in a browser:

  The console   ${consoleLink(url, token, `${CHANNEL}/graph`)}
  A phone app   ${app.url}
`)
  // A visitor may change the channel under the replay, which is no reason to stop serving or to repeat oneself.
  let hasWarned = false
  const warnOnce = (error: Error): void => {
    if (!hasWarned) warn(`The replay goes on after this, and will not report more: ${error.message}`)
    hasWarned = true
  }
  for (let round = 1; ; round++) {
    await Promise.all([playRound(feeds, [channel]).catch(warnOnce), sleep(SERVING_ROUND_MS)])
    if (round % SERVING_ROUNDS_PER_CRON === 0) await server.fireCron().catch(warnOnce)
  }
}

endQuietlyOnClosedPipe()
exitWhenStopped()
try {
  await main(process.argv.slice(2))
} catch (error) {
  if (!(error instanceof Problem || error instanceof UsageError)) throw error
  warn(explain(error))
  process.exit(error instanceof UsageError ? 2 : 1)
}
