import type { Expr, SortKey } from '../graph/plan.ts'
import { LIMITS } from '../limits.ts'
import { type Call, type Name, nameMatches, type Select, type SelectItem, type Term } from './ast.ts'
import { AGGREGATES, type ExpressionBinder, type Scope, WINDOWS } from './bind-expression.ts'
import { From } from './bind-from.ts'
import { GroupBinder } from './bind-group.ts'
import type { BoundQuery, Source, TypedColumn } from './bound.ts'
import { sqlError } from './error.ts'
import { apply, conjuncts, mapColumns, sameExpr } from './exprs.ts'
import { coerce, type Typed } from './types.ts'

type Selected = TypedColumn & { expr: Expr }

export function isWindow(term: Term): term is Call {
  return term.kind === 'call' && WINDOWS.includes(term.name)
}

/** Resolves a query's names and types its expressions. `sources` are what its FROM items name, in order. */
export function bind(select: Select, sources: Source[], binder: ExpressionBinder): BoundQuery {
  const from = new From(select.items.flatMap((item) => (item.kind === 'term' && item.alias) || []))
  const nowId = from.newId()
  const scope: Scope = {
    column: (term) => from.column(term),
    now: (at) => ({ expr: { col: nowId }, type: 'timestamp', at }),
    aggregate({ name, at }) {
      throw sqlError(at, `${name}() belongs in SELECT, HAVING or ORDER BY, and not inside another aggregate.`)
    },
  }
  const plain = (term: Term): Typed => binder.bind(term, scope)
  const condition = (term: Term | undefined, clause: string, type = plain): Expr[] =>
    term ? conjuncts(coerce(type(term), 'boolean', clause)) : []

  const where: Expr[] = []
  for (const [i, item] of select.from.entries()) {
    const { relation, using } = from.add(item, sources[i])
    ;(item.outer ? relation.on : where).push(...using, ...condition(item.on, 'ON'))
  }
  where.push(...condition(select.where, 'WHERE'))

  const group = isGrouped(select) ? new GroupBinder(from, binder, scope, nowId) : undefined
  for (const term of select.groupBy.filter(isWindow)) group?.setWindow(term)
  for (const term of select.groupBy) if (!isWindow(term)) group?.addKey(groupTerm(term, select.items, from))
  const output = group ? (term: Term): Typed => group.bind(term) : plain
  const columns: Selected[] = []
  for (const item of select.items) {
    columns.push(...bindItem(item, columns.length, from, output, group))
    if (columns.length > LIMITS.columns) {
      const { at } = item.kind === 'all' ? item : item.term
      throw sqlError(at, `A query may select at most ${LIMITS.columns} columns.`)
    }
  }
  const selected = uniquelyNamed(columns)
  group?.groupBy.having.push(...condition(select.having, 'HAVING', output))

  const outputs = selected.map((column) => column.expr)
  const order = select.orderBy.map(({ term, descending, nullsFirst }): SortKey => {
    const expr = orderedColumn(term, columns)?.expr ?? output(term).expr
    const col = outputs.findIndex((candidate) => sameExpr(candidate, expr))
    return { col: col < 0 ? outputs.push(expr) - 1 : col, descending, nullsFirst }
  })

  return {
    relations: from.relations,
    where: conjuncts(apply('and', ...where)),
    groupBy: group?.groupBy,
    nowId,
    outputs,
    columns: selected.map(({ name, type }) => ({ name, type })),
    order,
    top: bindTop(select, plain, binder.isChecking),
    time: timeOf(from, group),
  }
}

export function isGrouped({ groupBy, having, items, orderBy }: Select): boolean {
  const pending = [
    ...items.flatMap((item) => (item.kind === 'term' ? [item.term] : [])),
    ...orderBy.map((o) => o.term),
  ]
  // A part can stand twice in the tree, as the subject of BETWEEN does, so each is visited once.
  const seen = new Set<Term>()
  for (let term = pending.pop(); term; term = pending.pop()) {
    if (seen.has(term)) continue
    seen.add(term)
    if (term.kind === 'cast') pending.push(term.value)
    if (term.kind !== 'call') continue
    if (AGGREGATES.has(term.name)) return true
    pending.push(...term.args)
  }
  return groupBy.length > 0 || having !== undefined
}

/** GROUP BY may name a selected column by position, or by an alias that no input column has. */
function groupTerm(term: Term, items: SelectItem[], from: From): Term {
  const name = bareName(term)
  const star = items.findIndex(({ kind }) => kind === 'all')
  if (term.kind === 'literal' && typeof term.value === 'number' && star >= 0 && term.value > star) {
    throw sqlError(term.at, 'GROUP BY cannot count into or past *. Name the column.')
  }
  const item =
    byPosition(term, items, 'GROUP BY') ??
    items.find(
      (each) =>
        name && !from.has(name) && each.kind === 'term' && each.alias && nameMatches(name, each.alias.text),
    )
  return item?.kind === 'term' ? item.term : term
}

/** In ORDER BY, a selected column's name comes before an input column's. */
function orderedColumn(term: Term, selected: Selected[]): Selected | undefined {
  const name = bareName(term)
  if (!name) return byPosition(term, selected, 'ORDER BY')
  const [first, ...others] = selected.filter((column) => nameMatches(name, column.name))
  if (others.every(({ expr }) => sameExpr(expr, first.expr))) return first
  throw sqlError(
    term.at,
    `Several selected columns are named "${name.text}". Qualify it, or give its position.`,
  )
}

function bareName(term: Term): Name | undefined {
  return term.kind === 'column' && !term.table ? term.name : undefined
}

function byPosition<T>(term: Term, items: T[], clause: string): T | undefined {
  if (term.kind !== 'literal') return undefined
  if (typeof term.value !== 'number') {
    throw sqlError(
      term.at,
      `${clause} a constant does nothing. A column's name goes bare or in double quotes.`,
    )
  }
  const item = items[term.value - 1]
  if (item) return item
  throw sqlError(
    term.at,
    `${clause} ${term.value} is not a position in the select list, which has ${items.length}.`,
  )
}

function bindItem(
  item: SelectItem,
  position: number,
  from: From,
  output: (term: Term) => Typed,
  group: GroupBinder | undefined,
): Selected[] {
  if (item.kind === 'all') {
    const columns = from.all(item.table)
    if (columns.length === 0) throw sqlError(item.at, '* needs a FROM clause.')
    return columns.map(({ name, type, id }) => ({
      name,
      type,
      expr: group?.overKeys({ col: id }, () => item.at) ?? { col: id },
    }))
  }
  const { expr, type } = output(item.term)
  const name = item.alias?.text ?? defaultName(item.term, expr, from) ?? `column${position + 1}`
  return [{ name, type: type === 'unknown' ? 'text' : type, expr }]
}

function defaultName(term: Term, expr: Expr, from: From): string | undefined {
  if (term.kind === 'cast') return defaultName(term.value, { lit: null }, from)
  if (term.kind === 'column') {
    const declared = 'col' in expr ? from.nameOf(expr.col) : undefined
    return declared ?? (term.name.quoted ? term.name.text : term.name.text.toLowerCase())
  }
  const isFunction = term.kind === 'call' && /^(?!(and|or|not|in|is|i?like)$)\w+$/.test(term.name)
  return isFunction ? term.name : undefined
}

/** Rows reach apps as objects, so a second "symbol" becomes "symbol_2". */
function uniquelyNamed(columns: Selected[]): Selected[] {
  const written = new Set(columns.map((column) => column.name))
  const taken = new Set<string>()
  return columns.map((column) => {
    let name = column.name
    for (let n = 2; taken.has(name) || (n > 2 && written.has(name)); n++) name = `${column.name}_${n}`
    taken.add(name)
    return { ...column, name }
  })
}

function bindTop(
  { limit, offset }: Select,
  type: (term: Term) => Typed,
  isChecking: boolean,
): BoundQuery['top'] {
  if (!limit) {
    if (offset) throw sqlError(offset.at, 'OFFSET needs a LIMIT.')
    return undefined
  }
  const count = (term: Term, clause: string): number => {
    const expr = coerce(type(term), 'number', clause)
    const value = 'lit' in expr ? (expr.lit ?? (isChecking ? 0 : null)) : null
    if (typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= LIMITS.topRows)
      return value
    throw sqlError(term.at, `${clause} must be a whole number from 0 to ${LIMITS.topRows}.`)
  }
  return { limit: count(limit, 'LIMIT'), offset: offset ? count(offset, 'OFFSET') : 0 }
}

/** A window's rows are dated at its last millisecond, so a wider window takes them in before it closes. */
function timeOf(from: From, group: GroupBinder | undefined): BoundQuery['time'] {
  if (group) {
    const end = group.groupBy.window?.endId
    return end === undefined ? undefined : { expr: apply('sub', { col: end }, { lit: 1 }), shownBy: end }
  }
  const events = from.relations.find(({ source }) => source.time)
  if (!events?.source.time) return undefined
  const { time, timeShownBy } = events.source
  return {
    expr: mapColumns(time, (at) => ({ col: events.ids[at] })),
    shownBy: timeShownBy === undefined ? undefined : events.ids[timeShownBy],
  }
}
