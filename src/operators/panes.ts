import type { Windowing } from '../graph/plan.ts'
import type { Row } from '../schema.ts'
import { concatenate } from './bag.ts'
import { floorTo } from './calendar.ts'
import { compileExpr } from './expression.ts'
import { type Batch, checkStepRows, EMPTY, type Operator, type OperatorOptions } from './operator.ts'

/** Windows start at multiples of the slide. This is the end of the last one that `watermark` has closed. */
export function newestClosedEnd({ slideMs, sizeMs }: Windowing, watermark: number): number {
  return floorTo(watermark, slideMs, sizeMs)
}

/** The longest span that no window's start or end divides. */
export function paneMs(slideMs: number, sizeMs: number): number {
  return sizeMs === 0 ? slideMs : paneMs(sizeMs, slideMs % sizeMs)
}

/** What a windowed operator keeps of each pane, and makes of a window's panes. */
export interface PaneContents<Pane> {
  create(): Pane
  add(pane: Pane, row: Row, weight: number): void
  close(panes: Pane[], end: number): Batch
  size(pane: Pane): number
  save(pane: Pane): unknown
  load(saved: unknown): Pane
}

interface Saved {
  closed: number | null
  newest: Batch
  panes: [start: number, pane: unknown][]
}

/** The timing that both windowed operators share: an event is put in one pane, however many windows it is in. */
export function windowed<Pane>(
  spec: Windowing,
  contents: PaneContents<Pane>,
  options: OperatorOptions,
): Operator {
  const { slideMs, sizeMs } = spec
  const timeOf = compileExpr(spec.time)
  const width = paneMs(slideMs, sizeMs)
  const panes = new Map<number, Pane>()
  /** Windows that end here or earlier have been given. */
  let closed = newestClosedEnd(spec, options.openAt ?? -Infinity) - slideMs
  let newest = EMPTY

  const firstOpenEnd = (paneStart: number): number =>
    Math.max(closed, newestClosedEnd(spec, paneStart)) + slideMs

  function accept({ rows, weights }: Batch): void {
    const firstOpenStart = closed + slideMs - sizeMs
    for (let i = 0; i < rows.length; i++) {
      const time = timeOf(rows[i]) as number | null
      if (time === null || time < firstOpenStart) continue
      const start = floorTo(time, width)
      let pane = panes.get(start)
      if (pane === undefined) {
        pane = contents.create()
        panes.set(start, pane)
      }
      contents.add(pane, rows[i], weights ? weights[i] : 1)
    }
  }

  function closeThrough(lastEnd: number): Batch[] {
    const starts = [...panes.keys()].sort((a, b) => a - b)
    const windows: Batch[] = []
    let given = 0
    newest = EMPTY
    for (let first = 0; first < starts.length && firstOpenEnd(starts[first]) <= lastEnd; ) {
      closed = firstOpenEnd(starts[first])
      const inside: Pane[] = []
      for (let i = first; starts[i] < closed; i++) inside.push(panes.get(starts[i]) as Pane)
      const window = contents.close(inside, closed)
      windows.push(window)
      given += window.rows.length
      checkStepRows(given, options, 'window')
      if (closed === lastEnd) newest = window
      while (starts[first] < closed + slideMs - sizeMs) panes.delete(starts[first++])
    }
    closed = lastEnd
    return windows
  }

  return {
    step([input]) {
      const { watermark } = input
      accept(input)
      const lastEnd = newestClosedEnd(spec, watermark ?? -Infinity)
      return { ...concatenate(lastEnd > closed ? closeThrough(lastEnd) : []), watermark }
    },
    keyframe: () => newest,
    due: () => [...panes.keys()].reduce((due, start) => Math.min(due, firstOpenEnd(start)), Infinity),
    state: {
      size: () => [...panes.values()].reduce((sum, pane) => sum + contents.size(pane), 0),
      save: (): Saved => ({
        closed: closed === -Infinity ? null : closed,
        newest,
        panes: [...panes].map(([start, pane]) => [start, contents.save(pane)]),
      }),
      load(state) {
        const saved = state as Saved
        closed = saved.closed ?? -Infinity
        newest = saved.newest
        for (const [start, pane] of saved.panes) panes.set(start, contents.load(pane))
      },
    },
  }
}
