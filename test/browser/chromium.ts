import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { createServer } from 'node:http'
import { delimiter, join } from 'node:path'
import { build } from 'esbuild'
import { chromium } from 'playwright-core'
import { afterAll, afterEach, beforeAll, expect } from 'vitest'

const NAMES = ['chromium', 'chromium-browser', 'google-chrome']

const STAY_ON_LOOPBACK = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
]

function findChromium() {
  const onPath = NAMES.flatMap((name) => process.env.PATH.split(delimiter).map((dir) => join(dir, name)))
  const found = process.env.CHROMIUM || onPath.find((file) => existsSync(file))
  if (!found) throw new Error('Chromium is not on PATH. Install it, or give its full path in CHROMIUM.')
  return found
}

const launchChromium = () => chromium.launch({ executablePath: findChromium(), args: STAY_ON_LOOPBACK })

/**
 * One Chromium for a test file. It gives a function that opens a URL in a new, empty profile, with
 * Playwright's options for a context. Pages close after each test, which fails if one had an uncaught error.
 */
export function pagesInChromium() {
  let browser = null
  const uncaught = []
  beforeAll(async () => {
    browser = await launchChromium()
  })
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()))
    expect(uncaught.splice(0)).toEqual([])
  })
  afterAll(() => browser?.close())

  return async (url, options?) => {
    const page = await (await browser.newContext(options)).newPage()
    page.setDefaultTimeout(60_000)
    page.on('pageerror', (error) => uncaught.push(error.stack ?? error.message))
    await page.goto(url)
    return page
  }
}

/**
 * Serves, until the test file ends, an empty page that runs `entry` and has its exports in `app`.
 * `options` are esbuild's.
 */
export function servePage(entry, options = {}) {
  const page = { url: '' }
  let script = ''
  const server = createServer(({ url }, response) => {
    const isScript = url === '/app.js'
    response.setHeader('content-type', `text/${isScript ? 'javascript' : 'html'}; charset=utf-8`)
    response.end(isScript ? script : '<!doctype html><body><script src="/app.js"></script>')
  })
  beforeAll(async () => {
    const { outputFiles } = await build({
      entryPoints: [entry],
      bundle: true,
      globalName: 'app',
      write: false,
      ...options,
    })
    script = outputFiles[0].text
    await once(server.listen(0, '127.0.0.1'), 'listening')
    page.url = `http://127.0.0.1:${server.address().port}/`
  })
  afterAll(() => server.close().closeAllConnections())
  return page
}
