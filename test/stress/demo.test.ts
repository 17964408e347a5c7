import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, vi } from 'vitest'
import { APPS } from '../../demo/apps.ts'
import { connect } from '../../src/client/index.ts'
import { ROOT, until, workplace } from '../cli/support.ts'
import { descendantsOf, survivorsOf, workerdUnder } from '../support/processes.ts'

const { dir, launch } = workplace()

it('--once prints live rows and a measured comparison, then ends and leaves no state', async () => {
  const args = [join(ROOT, 'demo/main.ts'), '--once', '--port', '0']
  const { code, stdout, stderr } = await launch(process.execPath, args, { env: { TMPDIR: dir } }).ended
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
  const lines = stdout.split('\n')
  expect(lines.filter((line) => line.length > 100)).toEqual([])
  expect(stdout).toMatch(/Trader \(synthetic\) +symbol=\w+ window_end=\S+ profit=-?\d/)
  expect(stdout).toMatch(/News \(synthetic\) +place=(\w+) lat=[\d.]+ title=\[Synthetic\] \1 /)
  expect(stdout).toMatch(/Cron run \d moved [1-9]/)
  expect(stdout).toContain('every phone on both channels holds the same rows')

  expect(stdout).toMatch(/Of (\d+) phones, \1 chose to be pushed to/)

  const figuresOf = (title) => {
    const cells = lines.find((line) => line.startsWith(title)).slice(title.length)
    const [bestKb, serverOpsKb, bestMj, serverOpsMj] = cells.trim().split(/ +/).map(Number)
    return { bestKb, serverOpsKb, bestMj, serverOpsMj }
  }
  for (const { title, queries } of APPS) {
    expect(Math.min(...Object.values(figuresOf(title)))).toBeGreaterThan(0)
    for (const name of Object.keys(queries))
      expect(stdout).toMatch(new RegExp(`^  ${name}: \\w.* \\| \\w`, 'm'))
  }
  expect(stdout).toMatch(/^ {2}map: .* \| .*join/m)
  expect(figuresOf('Flight map').bestMj).toBeLessThan(figuresOf('Flight map').serverOpsMj)
  expect(readdirSync(dir).filter((name) => name.startsWith('miniflare'))).toEqual([])
})

it('prints links that work before the comparison, and leaves no process after kill -9', async () => {
  const demo = launch(process.execPath, [join(ROOT, 'demo/main.ts'), '--port', '0'], { env: { TMPDIR: dir } })
  await until(() => expect(demo.stdout, demo.stderr).toContain('Live rows'))
  const opening = demo.stdout.slice(0, demo.stdout.indexOf('Live rows'))
  const [, url, token] = /The console +(\S+)\/#\/demo\/graph\?token=(\w+)/.exec(opening)
  const [, app] = /A phone app +(\S+)/.exec(opening)
  for (const page of [url, app]) expect(await (await fetch(page)).text()).toMatch(/<!doctype html>/i)
  const phone = connect(url, {
    channel: 'demo-portfolio',
    token: (await (await fetch(`${app}token`, { method: 'POST' })).json()).token,
  })
  const quotes = phone.watch('quotes')
  await until(() => expect(quotes.current.rows).toContainEqual({ symbol: 'ACME', price: expect.any(Number) }))
  await phone.close()

  const serving = `until Ctrl-C. The admin token is ${token}.`
  await vi.waitFor(() => expect(demo.stdout, demo.stderr).toContain(serving), { timeout: 300_000 })
  expect(demo.stdout).toContain('every phone on both channels holds the same rows')
  const processes = [workerdUnder(demo), ...descendantsOf(demo.child.pid)]
  expect(await demo.stop('SIGKILL')).toMatchObject({ stderr: '' })
  await until(() => expect(survivorsOf(processes)).toEqual([]))
})
