import type { ExpireSpec } from '../graph/plan.ts'
import { Bag, type Entry, toBatch } from './bag.ts'
import { compileExpr } from './expression.ts'
import type { Batch, Operator, OperatorOptions } from './operator.ts'
import { Timeline } from './timeline.ts'

/** Deletes leave empty slots behind. They are cleared out when they outnumber the rows by this many. */
const SPARE_SLOTS = 1000

/** The table of the rows whose time is within `keepMs` of now: the clock on port 1, or else the watermark. */
export function expire(spec: ExpireSpec, options: OperatorOptions): Operator {
  const timeOf = compileExpr(spec.time)
  const empty = (): Timeline<Bag> => new Timeline(() => new Bag())
  let held = empty()
  let size = 0
  let now = options.openAt ?? -Infinity

  const contents = (): Batch => toBatch([...held.slots.values()].flatMap((bag) => bag.entries))

  /** Gives the changes that are not already too old. */
  function admit({ rows, weights }: Batch): Entry[] {
    const admitted: Entry[] = []
    for (let i = 0; i < rows.length; i++) {
      const time = timeOf(rows[i]) as number | null
      if (time === null || time < now - spec.keepMs) continue
      const bag = held.at(time)
      const weight = weights ? weights[i] : 1
      size -= bag.entries.length
      bag.add(rows[i], weight)
      size += bag.entries.length
      admitted.push({ row: rows[i], weight })
    }
    return admitted
  }

  function refill(rows: Batch): void {
    held = empty()
    size = 0
    admit(rows)
  }

  return {
    step([input, clock]) {
      const ticks = clock ? clock.rows.map(([time]) => time as number | null) : [input.watermark]
      now = Math.max(now, ...ticks.map((time) => time ?? -Infinity))
      const gone = held.takeBefore(now - spec.keepMs).flatMap((bag) => bag.entries)
      size -= gone.length
      const changes = gone.map(({ row, weight }) => ({ row, weight: -weight })).concat(admit(input))
      if (held.slots.size > 2 * size + SPARE_SLOTS) refill(contents())
      return toBatch(changes)
    },
    keyframe: contents,
    due: () => held.earliest + spec.keepMs + 1,
    state: {
      size: () => size,
      save: () => [now === -Infinity ? null : now, contents()],
      load(saved) {
        const [time, rows] = saved as [number | null, Batch]
        now = time ?? -Infinity
        refill(rows)
      },
    },
  }
}
