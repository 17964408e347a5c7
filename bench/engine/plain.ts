import type { RowObject } from '../../src/values.ts'
import type { Engine } from './workloads.ts'

// Each query as the loop that one would write by hand, with its fields named in the code.

export const lateFlights: Engine = (give) => (batch) => {
  for (const { origin, destination, delay, distance } of batch)
    if ((delay as number) > 15 && (distance as number) < 1500) give({ origin, destination, delay }, 1)
}

export const threeSymbols: Engine = (give) => (batch) => {
  for (const { time, symbol, price } of batch) {
    if ((symbol === 'AAPL' || symbol === 'MSFT' || symbol === 'TSLA') && (price as number) > 100)
      give({ time, symbol, price }, 1)
  }
}

export function flightCities(airports: RowObject[]): Engine {
  return (give) => {
    const byCode = new Map(airports.map((row) => [row.iata, row]))
    return (batch) => {
      for (const { origin, delay } of batch) {
        const airport = byCode.get(origin)
        if (airport) give({ origin, city: airport.city, delay }, 1)
      }
    }
  }
}

export function tickCompanies(listings: RowObject[]): Engine {
  return (give) => {
    const bySymbol = new Map(listings.map((row) => [row.symbol, row]))
    return (batch) => {
      for (const { time, symbol, price } of batch) {
        const listing = bySymbol.get(symbol)
        if (listing) give({ time, company: listing.company, price }, 1)
      }
    }
  }
}

interface Group {
  key: unknown
  n: number
  sum: number
  most: number
  shown?: RowObject
  changed: boolean
}

function grouped(each: (batch: RowObject[], add: (key: unknown, value: number) => void) => void): Engine {
  return (give) => {
    const groups = new Map<unknown, Group>()
    const changed: Group[] = []
    const add = (key: unknown, value: number): void => {
      let group = groups.get(key)
      if (!group) {
        group = { key, n: 0, sum: 0, most: -Infinity, shown: undefined, changed: false }
        groups.set(key, group)
      }
      if (!group.changed) changed.push(group)
      group.changed = true
      group.n++
      group.sum += value
      group.most = Math.max(group.most, value)
    }
    return (batch) => {
      each(batch, add)
      for (const group of changed.splice(0)) {
        if (group.shown) give(group.shown, -1)
        group.shown = { key: group.key, n: group.n, mean: group.sum / group.n, most: group.most }
        group.changed = false
        give(group.shown, 1)
      }
    }
  }
}

export const delaysByOrigin = grouped((batch, add) => {
  for (const row of batch) add(row.origin, row.delay as number)
})

export const pricesBySymbol = grouped((batch, add) => {
  for (const row of batch) add(row.symbol, row.price as number)
})

/** `contenders` gives the rows whose first sort value is at least that of the last one kept. */
function top(limit: number, contenders: (batch: RowObject[], least: number) => RowObject[]): Engine {
  const compare = (x: RowObject, y: RowObject): number => {
    const [a, b] = [Object.values(x), Object.values(y)] as [number, number, string][]
    return b[0] - a[0] || a[1] - b[1] || (a[2] < b[2] ? -1 : Number(a[2] > b[2]))
  }
  return (give) => {
    let best: RowObject[] = []
    return (batch) => {
      const before = best
      const least = best.length < limit ? -Infinity : (Object.values(best[limit - 1])[0] as number)
      best = [...best]
      for (const row of contenders(batch, least)) {
        if (best.length === limit && compare(row, best[limit - 1]) >= 0) continue
        best.splice(best.findLastIndex((each) => compare(each, row) <= 0) + 1, 0, row)
        best.length = Math.min(best.length, limit)
      }
      for (const row of before) if (!best.includes(row)) give(row, -1)
      for (const row of best) if (!before.includes(row)) give(row, 1)
    }
  }
}

export const worstDelays = (limit: number): Engine =>
  top(limit, (batch, least) => {
    const rows: RowObject[] = []
    for (const { delay, date, origin } of batch)
      if ((delay as number) >= least) rows.push({ delay, date, origin })
    return rows
  })

export const largestGains = (limit: number): Engine =>
  top(limit, (batch, least) => {
    const rows: RowObject[] = []
    for (const { change, time, symbol } of batch)
      if ((change as number) >= least) rows.push({ change, time, symbol })
    return rows
  })
