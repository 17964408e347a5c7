import type { FromItem, Query, Term } from './description.ts'
import { spell } from './forms.ts'

// A query is three SQLite statements, so that the oracle can keep history between them. A column of a
// relation is called alias_name in all three. Events also carry `_time`, and in a window `window_end`.

/** FROM and WHERE. `tableOf` gives the table that holds a relation's rows, and its columns. */
export function joinText(query: Query, tableOf: (item: FromItem) => [string, string[]]): string {
  const items = query.from.map((item, i) => {
    const [table, columns] = tableOf(item)
    const renamed = columns.map((name) =>
      name === '_time' || name === 'window_end' ? name : `${name} AS ${item.alias}_${name}`,
    )
    const rows = `(SELECT ${renamed.join(', ')} FROM ${table})`
    return i === 0 ? rows : `${item.outer ? 'LEFT JOIN' : 'JOIN'} ${rows} ON ${all(item.on, query)}`
  })
  return `SELECT * FROM ${items.join(' ')} WHERE ${all(query.where, query)}`
}

/** GROUP BY, HAVING and the select list, with the sort keys as o0, o1 and so on. */
export function selectText(query: Query, joined: string, overEvents: boolean): string {
  const { select, order, group } = query
  const columns = [
    ...select.map((term, i) => `${text(term, query)} AS c${i}`),
    ...order.map(({ term }, i) => `${text(term, query)} AS o${i}`),
    // A window's rows are dated at its last millisecond.
    ...(group?.window ? ['window_end - 1 AS _time'] : overEvents && !group ? ['_time'] : []),
  ]
  const selected = `SELECT ${columns.join(', ')} FROM ${joined}`
  if (!group) return selected
  // Without coalesce, SQLite would take a key that folds to an integer for a column's position.
  const keys = group.keys.map((key) => `coalesce(${text(key, query)}, NULL)`)
  if (group.window) keys.push('window_end')
  return `${selected} ${keys.length > 0 ? `GROUP BY ${keys.join(', ')}` : ''} HAVING ${all(group.having, query)}`
}

/** ORDER BY and LIMIT. Nulls are greatest, as in PostgreSQL, and ties break by the remaining columns. */
export function orderText({ select, order, top }: Query, selected: string): string {
  const keys = [
    ...order.map(
      ({ descending, nulls = descending ? 'FIRST' : 'LAST' }, i) =>
        `o${i} ${descending ? 'DESC' : 'ASC'} NULLS ${nulls}`,
    ),
    ...select.map((_, i) => `c${i} NULLS LAST`),
  ]
  return `SELECT * FROM ${selected} ORDER BY ${keys.join(', ')} LIMIT ${top?.limit ?? -1} OFFSET ${top?.offset ?? 0}`
}

function all(conditions: Term[], query: Query): string {
  return conditions.map((term) => text(term, query)).join(' AND ') || 'true'
}

function text(term: Term, query: Query): string {
  switch (term.is) {
    case 'column':
      return `${term.alias}_${term.name}`
    case 'window':
      return term.edge === 'window_end' ? term.edge : `(window_end - ${query.group?.window?.sizeMs})`
    case 'form':
      return spell(
        term.form,
        'sqlite',
        term.args.map((arg) => text(arg, query)),
      )
    case 'aggregate':
      return `${term.fn}(${term.arg ? text(term.arg, query) : '*'})`
    case 'constant':
      if (typeof term.value === 'string') return `'${term.value.replaceAll("'", "''")}'`
      return term.value === null ? 'NULL' : `CAST(${Number(term.value)} AS REAL)`
  }
}
