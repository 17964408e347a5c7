import type { AggregateCall, Expr } from '../graph/plan.ts'
import { LIMITS } from '../limits.ts'
import { paneMs } from '../operators/panes.ts'
import { type Call, type ColumnTerm, nameMatches, type Term } from './ast.ts'
import { AGGREGATES, type ExpressionBinder, type Scope } from './bind-expression.ts'
import type { From } from './bind-from.ts'
import type { GroupBy } from './bound.ts'
import { sqlError } from './error.ts'
import { apply, columnsOf, mapColumns, sameExpr, substitute } from './exprs.ts'
import { coerce, type SqlType, type Typed } from './types.ts'

const WINDOW_COLUMNS = ['window_start', 'window_end']
const MAX_WINDOW_MS = 366 * 86_400_000

/** Collects a query's keys, window and aggregate calls, and types what is computed from them. */
export class GroupBinder {
  readonly groupBy: GroupBy = { keys: [], calls: [], having: [] }
  readonly #from: From
  readonly #binder: ExpressionBinder
  readonly #input: Scope
  readonly #nowId: number

  /** `input` is the scope before grouping. */
  constructor(from: From, binder: ExpressionBinder, input: Scope, nowId: number) {
    this.#from = from
    this.#binder = binder
    this.#input = input
    this.#nowId = nowId
  }

  addKey(term: Term): void {
    if (term.kind === 'column' && this.#windowColumn(term)) return
    const { expr } = this.#binder.bind(term, this.#input)
    if (this.groupBy.keys.some((key) => sameExpr(key.expr, expr))) return
    this.groupBy.keys.push({ id: 'col' in expr ? expr.col : this.#from.newId(), expr })
  }

  setWindow({ name, args, at }: Call): void {
    if (this.groupBy.window) throw sqlError(at, 'A query may have only one window.')
    if (args.length !== (name === 'hop' ? 2 : 1)) {
      throw sqlError(
        at,
        "Write tumble(size) or hop(slide, size), as in hop(interval '30 seconds', interval '5 minutes'). " +
          "Windows go by the stream's own time column.",
      )
    }
    const events = this.#from.relations.find(({ source }) => source.kind === 'events')
    if (!events) throw sqlError(at, 'A window needs a stream of events, and this query reads only tables.')
    if (!events.source.time) {
      throw sqlError(
        at,
        'A window needs event time, and these events have none. A stream must declare its `time`, ' +
          'and a named query over a private stream must select it.',
      )
    }
    const [slide, size = slide] = args.map((arg) => this.#duration(arg))
    const slideMs = slide ?? size ?? 1
    const sizeMs = size ?? slideMs
    if (slideMs > sizeMs)
      throw sqlError(at, 'The slide is longer than the size. The order is hop(slide, size).')
    if (sizeMs / paneMs(slideMs, sizeMs) > LIMITS.windowPanes) {
      throw sqlError(at, `Make the size a multiple of the slide, and at most ${LIMITS.windowPanes} times it.`)
    }
    const time = mapColumns(events.source.time, (at) => ({ col: events.ids[at] }))
    this.groupBy.window = { time, slideMs, sizeMs, endId: this.#from.newId() }
  }

  /** Types a term of SELECT, HAVING or ORDER BY, in terms of the keys and the calls' results. */
  bind(term: Term): Typed {
    const places = new Map<number, number>()
    const typed = this.#binder.bind(term, {
      now: this.#input.now,
      aggregate: (call) => this.#aggregate(call),
      column: (column) => {
        const found =
          this.#windowColumn(column) ?? this.#from.column(column, this.groupBy.window && WINDOW_COLUMNS)
        if ('col' in found.expr) places.set(found.expr.col, column.at)
        return found
      },
    })
    return { ...typed, expr: this.overKeys(typed.expr, (id) => places.get(id) ?? term.at) }
  }

  /** Rewrites an expression over input columns as one over the keys, or refuses it. */
  overKeys(expr: Expr, placeOf: (id: number) => number): Expr {
    const { keys } = this.groupBy
    const replace = (part: Expr): Expr | undefined => {
      const whole = 'lit' in part ? undefined : keys.find((key) => sameExpr(key.expr, part))
      if (whole) return { col: whole.id }
      const rest = keys.reduce((reduced, key) => withKeyInside(reduced, key) ?? reduced, part)
      return rest === part ? undefined : substitute(rest, replace)
    }
    const grouped = substitute(expr, replace)
    for (const id of new Set(columnsOf(grouped))) {
      const name = this.#from.nameOf(id)
      if (name === undefined || id === this.#nowId || keys.some((key) => key.id === id)) continue
      // A table's key settles its other columns, so grouping by one of those too changes no group.
      if (this.#from.keyOfTableWith(id)?.every((part) => keys.some((key) => key.id === part))) {
        keys.push({ id, expr: { col: id } })
        continue
      }
      throw sqlError(
        placeOf(id),
        `"${name}" must be in GROUP BY, or inside an aggregate such as max(${name}).`,
      )
    }
    return grouped
  }

  #windowColumn({ table, name, at }: ColumnTerm): Typed | undefined {
    const { window } = this.groupBy
    const which = WINDOW_COLUMNS.findIndex((column) => nameMatches(name, column))
    if (!window || table || which < 0) return undefined
    const end = { col: window.endId }
    return { expr: which === 1 ? end : apply('sub', end, { lit: window.sizeMs }), type: 'timestamp', at }
  }

  #aggregate({ name, args, star, at }: Call): Typed {
    if (!star && args.length !== 1) throw sqlError(at, `${name}() takes one argument.`)
    const value: Typed = star
      ? { expr: { lit: 1 }, type: 'number', at }
      : this.#binder.bind(args[0], this.#input)
    const fn = AGGREGATES.get(name) as AggregateCall['fn']
    const wanted = argumentType(name, value.type)
    const arg = coerce(value, wanted, `The argument of ${name}()`)
    const { calls } = this.groupBy
    let entry = calls.find(({ call }) => call.fn === fn && sameExpr(call.arg, arg))
    if (!entry) {
      entry = { id: this.#from.newId(), call: { fn, arg } }
      calls.push(entry)
    }
    return { expr: { col: entry.id }, type: fn === 'count' ? 'number' : wanted, at }
  }

  /** Undefined for a parameter that has no value yet. */
  #duration(term: Term): number | undefined {
    const expr = coerce(this.#binder.bind(term, this.#input), 'interval', "A window's length")
    const milliseconds = 'lit' in expr ? expr.lit : undefined
    if (milliseconds === null && this.#binder.isChecking) return undefined
    if (typeof milliseconds === 'number' && milliseconds >= 1 && milliseconds <= MAX_WINDOW_MS) {
      return Math.round(milliseconds)
    }
    throw sqlError(term.at, "A window's length must be a constant from 1 millisecond to 366 days.")
  }
}

function argumentType(aggregate: string, given: SqlType): SqlType {
  if (aggregate === 'sum' || aggregate === 'avg') return given === 'interval' ? given : 'number'
  if (AGGREGATES.get(aggregate) !== aggregate) return 'boolean'
  return given === 'unknown' ? 'text' : given
}

/** AND and OR are flat, so a key such as `a AND b` may be just some of the operands of `part`. */
function withKeyInside(part: Expr, { id, expr }: GroupBy['keys'][number]): Expr | undefined {
  if (!('fn' in part && 'fn' in expr) || part.fn !== expr.fn || !['and', 'or'].includes(part.fn))
    return undefined
  const rest = part.args.filter((arg) => !expr.args.some((operand) => sameExpr(operand, arg)))
  return rest.length + expr.args.length === part.args.length
    ? apply(part.fn, { col: id }, ...rest)
    : undefined
}
