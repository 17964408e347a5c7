import type { FromItem, Query, Term } from './description.ts'
import { spell } from './forms.ts'

/** A description as the SQL that Ebbcast reads. */
export function sqlText({ select, from, where, group, order, top }: Query): string {
  const keys = [...(group?.keys.map(text) ?? []), ...(group?.window ? [windowText(group.window)] : [])]
  const sortKeys = order.map(({ term, descending, nulls }) => {
    const shownAt = select.indexOf(term)
    return `${shownAt < 0 ? text(term) : `c${shownAt}`}${descending ? ' DESC' : ''}${nulls ? ` NULLS ${nulls}` : ''}`
  })
  return [
    `SELECT ${select.map((term, i) => `${text(term)} AS c${i}`).join(', ')}`,
    ...from.map(fromText),
    where.length > 0 && `WHERE ${all(where)}`,
    keys.length > 0 && `GROUP BY ${keys.join(', ')}`,
    group && group.having.length > 0 && `HAVING ${all(group.having)}`,
    sortKeys.length > 0 && `ORDER BY ${sortKeys.join(', ')}`,
    top && `LIMIT ${top.limit}${top.offset > 0 ? ` OFFSET ${top.offset}` : ''}`,
  ]
    .filter(Boolean)
    .join('\n')
}

const all = (conditions: Term[]) => conditions.map(text).join(' AND ')

function fromText({ source, alias, outer, on }: FromItem, at: number): string {
  if (on.length === 0) return `${at === 0 ? 'FROM' : 'CROSS JOIN'} ${source} ${alias}`
  return `${outer ? 'LEFT ' : ''}JOIN ${source} ${alias} ON ${all(on)}`
}

function windowText({ slideMs, sizeMs }: { slideMs: number; sizeMs: number }): string {
  const [slide, size] = [slideMs, sizeMs].map((ms) => `interval '${ms / 1000} seconds'`)
  return slide === size ? `tumble(${size})` : `hop(${slide}, ${size})`
}

function text(term: Term): string {
  switch (term.is) {
    case 'column':
      return `${term.alias}.${term.name}`
    case 'window':
      return term.edge
    case 'form':
      return spell(term.form, 'sql', term.args.map(text))
    case 'aggregate':
      return `${term.fn}(${term.arg ? text(term.arg) : '*'})`
    case 'constant':
      return constantText(term)
  }
}

function constantText({ type, value, parameter }: Extract<Term, { is: 'constant' }>): string {
  const given = parameter && `$${parameter}`
  if (value === null) return `CAST(${given ?? 'NULL'} AS ${type})`
  if (type === 'timestamp')
    return given ? `${given}::timestamp` : `timestamp '${new Date(value as number).toISOString()}'`
  return given ?? (typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : `(${value})`)
}
