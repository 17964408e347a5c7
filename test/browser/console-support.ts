import { afterAll, afterEach, beforeAll, expect, vi } from 'vitest'
import { startDevServer } from '../../src/cli/dev-server.ts'
import { ADMIN, ORIGIN, TestChannel } from '../support/api.ts'
import { pagesInChromium } from './chromium.ts'

export const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 })

/** Markup that would show, load or run if it were ever parsed. */
export const MARKUP = '<b>Bold</b> <img src=x onerror=alert(1)>'

/** The real Worker with its console, and Chromium. A test fails if a page broke the content security policy. */
export function deployment() {
  const open = pagesInChromium()
  const violations = []
  let server = null
  let made = 0
  beforeAll(async () => {
    server = await startDevServer({ token: ADMIN, console: true })
  })
  afterEach(() => expect(violations.splice(0)).toEqual([]))
  afterAll(() => server?.close())

  async function visit(fragment, options?) {
    const page = await open('about:blank', options)
    page.on('console', (message) => {
      if (/Content.Security.Policy|Trusted/.test(message.text())) violations.push(message.text())
    })
    await page.goto(`${server.url}/${fragment}`)
    return page
  }

  async function createChannel(settings = {}, streams = {}) {
    const channel = new TestChannel(
      (url, init) => fetch(url.replace(ORIGIN, server.url), init),
      `channel${++made}`,
    )
    await channel.ok('PUT', '', { periodMs: 20, ...settings })
    for (const [name, body] of Object.entries(streams)) await channel.ok('PUT', `/streams/${name}`, body)
    return Object.assign(channel, {
      async visit(path, options?) {
        const page = await visit(`#/${channel.name}/${path}?token=${ADMIN}`, options)
        await page.getByRole('navigation', { name: 'Pages' }).waitFor()
        return page
      },
    })
  }
  return { open, visit, createChannel, url: () => server.url }
}

/** The text of each cell in a table's body, by row. */
export const cellsOf = (table) =>
  table
    .locator('tbody tr')
    .evaluateAll((rows) =>
      rows.map((row) => [...row.querySelectorAll('td:not(.filler)')].map((cell) => cell.textContent.trim())),
    )

export const button = (scope, name) => scope.getByRole('button', { name, exact: true })

export const goTo = (page, name) =>
  page.getByRole('navigation', { name: 'Pages' }).getByRole('link', { name }).click()
