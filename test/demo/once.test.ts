import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { APPS } from '../../demo/apps.ts'
import { ROOT, workplace } from '../cli/support.ts'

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
