import type { Expr } from '../graph/plan.ts'
import { compileExpr } from '../operators/expression.ts'

const COMMUTATIVE = new Set(['and', 'or', 'eq', 'ne', 'same', 'add', 'mul', 'least', 'greatest'])

/**
 * Builds a call in canonical form, so that two spellings of one expression are the same JSON:
 * constants are folded, AND and OR are flat, and operands whose order means nothing are sorted.
 */
export function apply(fn: string, ...operands: Expr[]): Expr {
  let args = operands
  if (fn === 'and' || fn === 'or') {
    args = distinct(args.flatMap((arg) => ('fn' in arg && arg.fn === fn ? arg.args : [arg])))
    if (args.length === 1) return args[0]
  } else if (fn === 'in') {
    args = [args[0], ...distinct(args.slice(1))]
  } else if (COMMUTATIVE.has(fn)) {
    args = sorted(args)
  }
  return args.every((arg) => 'lit' in arg) ? { lit: compileExpr({ fn, args })([]) } : { fn, args }
}

/** In an order that depends on the items alone. */
export function sorted<T>(items: T[], identity: (item: T) => unknown = (item) => item): T[] {
  return items
    .map((item) => ({ item, text: JSON.stringify(identity(item)) }))
    .sort((a, b) => (a.text < b.text ? -1 : a.text > b.text ? 1 : 0))
    .map(({ item }) => item)
}

function distinct(exprs: Expr[]): Expr[] {
  return sorted([...new Map(exprs.map((expr) => [JSON.stringify(expr), expr])).values()])
}

export function sameExpr(a: Expr, b: Expr): boolean {
  return JSON.stringify(a) === JSON.stringify(b)
}

export function conjuncts(expr: Expr): Expr[] {
  if ('lit' in expr && expr.lit === true) return []
  return 'fn' in expr && expr.fn === 'and' ? expr.args.flatMap(conjuncts) : [expr]
}

export function columnsOf(...exprs: Expr[]): number[] {
  return exprs.flatMap((expr) => ('col' in expr ? [expr.col] : 'fn' in expr ? columnsOf(...expr.args) : []))
}

/** Replaces, from the top down, each part for which `replacement` gives something. */
export function substitute(expr: Expr, replacement: (part: Expr) => Expr | undefined): Expr {
  const replaced = replacement(expr)
  if (replaced) return replaced
  return 'fn' in expr ? apply(expr.fn, ...expr.args.map((arg) => substitute(arg, replacement))) : expr
}
