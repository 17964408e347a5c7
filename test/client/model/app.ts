import { PORTFOLIO } from '../../support/market.ts'
import { memoryStorage, unreachable } from '../virtual.ts'

export const SYMBOLS = ['A', 'B', 'C', 'D', 'E', 'F']
export const FRESHNESSES = [0, 0, 1500, 10_000, 60_000, 300_000]

export const holding = (symbol) => ({ symbol, paid: symbol.charCodeAt(0), shares: 2 })

/** `local` ones join the portfolio, and show the symbol that they joined on. */
export const QUERIES = [
  { kind: 'events', sql: 'SELECT price, symbol FROM trades WHERE price > 3' },
  { kind: 'events', sql: 'SELECT price * 2 AS twice FROM trades WHERE price > 3' },
  {
    kind: 'events',
    sql: 'SELECT symbol, price, paid FROM trades JOIN portfolio USING (symbol)',
    local: true,
  },
  {
    kind: 'windows',
    sql: `SELECT symbol, window_end, sum(price) AS total FROM trades
      GROUP BY symbol, tumble(interval '20 seconds')`,
  },
  {
    kind: 'windows',
    sql: `SELECT symbol, window_end, max(price - paid) AS gain FROM trades JOIN portfolio USING (symbol)
      GROUP BY symbol, hop(interval '20 seconds', interval '1 minute')`,
    local: true,
  },
  { kind: 'table', sql: 'SELECT symbol, price FROM quotes WHERE price > 3 ORDER BY price DESC LIMIT 4' },
  { kind: 'table', sql: 'SELECT symbol, count(*) AS trades FROM trades GROUP BY symbol' },
  {
    kind: 'table',
    sql: 'SELECT symbol, price - paid AS gain FROM quotes JOIN portfolio USING (symbol)',
    local: true,
  },
]

/** An app on the phone under test. It outlasts its process, as its storage does. */
export class App {
  /** By symbol held, the edge's time from which it has been. */
  held = new Map([['A', -Infinity]])
  phone
  #items = new Map()
  #kill

  constructor(channel, network, options, queries) {
    Object.assign(this, { channel, network, options })
    this.watches = queries.map((query) => ({ ...query, gapsAt: [], live: undefined }))
    this.launch()
    this.portfolio.upsert(holding('A'))
  }

  get portfolio() {
    return this.phone.client.table('portfolio', PORTFOLIO)
  }

  launch() {
    const { channel, network } = this
    const storage = memoryStorage(this.#items)
    const Socket = network.socketsOver(channel.Socket)
    const phone = channel.phone({ ...this.options, storage, Socket, network: network.carry })
    this.phone = phone
    this.#kill = () => {
      storage.setItem = async () => undefined
      phone.network = unreachable
    }
    phone.client.table('portfolio', PORTFOLIO)
    for (const watch of this.watches) this.watch(watch)
  }

  /** One that crashes has stored only what it had by then. */
  async quit(crashes) {
    for (const watch of this.watches) watch.stop()
    if (crashes) this.#kill()
    await this.channel.during(this.phone.client.close())
  }

  watch(watch) {
    const { sql, freshMs, keyed } = watch
    watch.live = this.phone.client.watch(sql, { freshMs, keyed })
    watch.shown = []
    watch.stop = watch.live.subscribe(({ changes, gap }) => {
      if (gap) watch.gapsAt.push(this.channel.now())
      for (const { op, row } of changes) {
        if (op === 'insert') watch.shown.push(row)
        else watch.shown = watch.shown.filter((each) => JSON.stringify(each) !== JSON.stringify(row))
      }
    })
  }

  toggle(symbol) {
    if (this.held.delete(symbol)) return this.portfolio.delete({ symbol })
    this.held.set(symbol, this.channel.now())
    return this.portfolio.upsert(holding(symbol))
  }
}
