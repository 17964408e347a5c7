import type { Expr } from '../graph/plan.ts'
import type { BoundQuery, Source } from './bound.ts'
import { apply, columnsOf, mapColumns, sameExpr } from './exprs.ts'

type Exported = Pick<Source, 'time' | 'timeShownBy'> & { outputs?: Expr[] }

/**
 * Gives the time of a named query's rows to a window that reads them. Where the selected columns
 * tell it, the rows stay as they are, and so are shared with the query's other readers. Otherwise
 * they gain a hidden column. That would be broadcast, so a `sealed` query has it only if it selects
 * the time anyway: the column then adds nothing but whether the event was late.
 */
export function exportTime({ time, outputs, columns, groupBy }: BoundQuery, sealed: boolean): Exported {
  if (!time) return {}
  const shown = outputs.slice(0, columns.length)
  const positionOf = (expr: Expr): number => shown.findIndex((each) => sameExpr(each, expr))
  const window = groupBy?.window
  const overShown = (id: number): Expr | undefined => {
    const col = positionOf({ col: id })
    if (col >= 0) return { col }
    if (id !== window?.endId) return undefined
    const size = { lit: window.sizeMs }
    const start = positionOf(apply('sub', { col: id }, size))
    return start < 0 ? undefined : apply('add', { col: start }, size)
  }

  const shownBy = time.shownBy === undefined ? undefined : overShown(time.shownBy)
  const [timeShownBy] = shownBy ? columnsOf(shownBy) : []
  if (columnsOf(time.expr).every(overShown)) return { time: mapColumns(time.expr, overShown), timeShownBy }
  if (sealed && !shownBy) return {}
  return { outputs: [...outputs, time.expr], time: { col: outputs.length }, timeShownBy }
}
