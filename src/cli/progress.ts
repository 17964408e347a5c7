import { count } from './output.ts'

const BAR_WIDTH = 24
const CLEAR_LINE = '\r\x1b[K'

type Terminal = Pick<NodeJS.WriteStream, 'isTTY' | 'columns' | 'write'>

/** A bar on standard error, if that is a terminal. Clear it before printing anything else. */
export class Progress {
  readonly #total: number
  readonly #noun: string
  readonly #terminal: Terminal
  #isShown = false

  constructor(total: number, noun: string, terminal: Terminal = process.stderr) {
    this.#total = total
    this.#noun = noun
    this.#terminal = terminal
  }

  show(done: number): void {
    if (!this.#terminal.isTTY || process.env.TERM === 'dumb') return
    const share = done / this.#total
    const bar = '█'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░')
    const line = `${bar} ${Math.floor(100 * share)}%  ${done.toLocaleString('en-US')} of ${count(this.#total, this.#noun)}`
    // A line that wraps could not be drawn over.
    this.#terminal.write(CLEAR_LINE + line.slice(0, (this.#terminal.columns || 80) - 1))
    this.#isShown = true
  }

  clear(): void {
    if (this.#isShown) this.#terminal.write(CLEAR_LINE)
    this.#isShown = false
  }
}
