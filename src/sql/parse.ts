import type { FromItem, OrderItem, Select, SelectItem, Term } from './ast.ts'
import { sqlError } from './error.ts'
import { parseExpression } from './parse-expression.ts'
import { Tokens } from './tokens.ts'

const UNSUPPORTED = new Map([
  ['with', 'WITH is not supported. Define a named query and read it in FROM.'],
  ['distinct', 'DISTINCT is not supported. GROUP BY the columns instead.'],
  ['union', 'UNION is not supported.'],
  ['intersect', 'INTERSECT is not supported.'],
  ['except', 'EXCEPT is not supported.'],
  ['right', 'RIGHT JOIN is not supported. Swap the two sides and use LEFT JOIN.'],
  ['full', 'FULL JOIN is not supported.'],
  ['natural', 'NATURAL JOIN is not supported. Name the columns with ON or USING.'],
  ['fetch', 'FETCH is not supported. Use LIMIT.'],
  ['window', 'WINDOW is not supported. Use GROUP BY tumble(…) or hop(…).'],
])

export function parse(sql: string): Select {
  const tokens = new Tokens(sql)
  const clause = (keyword: string): Term | undefined =>
    tokens.take(keyword) ? parseExpression(tokens) : undefined
  const byClause = <T>(keyword: string, item: (tokens: Tokens) => T): T[] => {
    if (!tokens.take(keyword)) return []
    tokens.expect('by')
    return tokens.list(() => item(tokens))
  }

  if (!tokens.take('select')) throw refusal(tokens, 'SELECT')
  if (tokens.sees('distinct')) throw refusal(tokens, 'a column')
  tokens.take('all')
  const select: Select = {
    items: tokens.list(() => selectItem(tokens)),
    from: tokens.take('from') ? fromItems(tokens) : [],
    where: clause('where'),
    groupBy: byClause('group', parseExpression),
    having: clause('having'),
    orderBy: byClause('order', orderItem),
    offset: clause('offset'),
    limit: tokens.take('limit', 'all') ? undefined : clause('limit'),
  }
  select.offset ??= clause('offset')
  tokens.take(';')
  if (tokens.peek().kind !== 'end') throw refusal(tokens, 'the end of the query')
  return select
}

function refusal(tokens: Tokens, wanted: string): Error {
  const reason = UNSUPPORTED.get(tokens.spelling())
  return reason ? sqlError(tokens.peek().at, reason) : tokens.unexpected(wanted)
}

function selectItem(tokens: Tokens): SelectItem {
  const { at } = tokens.peek()
  if (tokens.take('*')) return { kind: 'all', at }
  if (tokens.spelling(1) === '.' && tokens.spelling(2) === '*') {
    const table = tokens.name('a table name')
    tokens.take('.', '*')
    return { kind: 'all', table, at }
  }
  return { kind: 'term', term: parseExpression(tokens), alias: tokens.alias() }
}

function fromItems(tokens: Tokens): FromItem[] {
  const items = [source(tokens, false)]
  for (;;) {
    if (tokens.take(',') || tokens.take('cross', 'join')) {
      items.push(source(tokens, false))
      continue
    }
    const outer = tokens.take('left', 'outer') || tokens.take('left')
    if (!outer && !tokens.take('inner') && !tokens.sees('join')) return items
    tokens.expect('join')
    const item = source(tokens, outer)
    if (tokens.take('using', '(')) {
      item.using = tokens.list(() => tokens.name('a column name'))
      tokens.expect(')')
    } else {
      tokens.expect('on')
      item.on = parseExpression(tokens)
    }
    items.push(item)
  }
}

function source(tokens: Tokens, outer: boolean): FromItem {
  if (tokens.sees('(')) {
    throw sqlError(tokens.peek().at, 'Subqueries are not supported. Define a named query and read it here.')
  }
  const name = tokens.name('a stream, table or named query')
  if (tokens.sees('(') && /^(tumble|hop|table)$/i.test(name.text)) {
    throw sqlError(name.at, "A window goes in GROUP BY, as in GROUP BY tumble(interval '1 minute').")
  }
  if (tokens.sees('-') || tokens.sees('.')) {
    throw sqlError(name.at, `A name with "${tokens.spelling()}" in it needs double quotes.`)
  }
  return { name, alias: tokens.alias(), outer }
}

function orderItem(tokens: Tokens): OrderItem {
  const term = parseExpression(tokens)
  const descending = !tokens.take('asc') && tokens.take('desc')
  const nullsFirst = tokens.take('nulls', 'first') || (!tokens.take('nulls', 'last') && descending)
  return { term, descending, nullsFirst }
}
