import type { RowObject } from '../src/values.ts'
import { APPS } from './apps.ts'
import type { Phone } from './channel.ts'

const ROWS_PER_APP = 2
const WIDTH = 100

/** Says the first rows that reach one phone of each app. */
export function preview(phones: Phone[], say: (line: string) => void): void {
  for (const app of APPS) {
    const [query] = (phones.find((phone) => phone.app === app) as Phone).queries.values()
    let shown = 0
    query.subscribe(({ changes }) => {
      for (const { row } of changes.slice(0, ROWS_PER_APP - shown)) {
        say(lineFor(app.title, row))
        shown++
      }
    })
  }
}

function lineFor(title: string, row: RowObject): string {
  const cells = Object.entries(row).map(([name, value]) => {
    const text = typeof value === 'number' ? Number(value.toFixed(2)) : String(value).replace(/\.\d+Z$/, 'Z')
    return `${name}=${text}`
  })
  const line = `  ${title.padEnd(22)} ${cells.join(' ')}`
  return line.length > WIDTH ? `${line.slice(0, WIDTH - 1)}…` : line
}
