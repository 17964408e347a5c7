import { LIMITS } from '../limits.ts'
import type { Name, Term } from './ast.ts'
import { sqlError } from './error.ts'
import type { Tokens } from './tokens.ts'

/** PostgreSQL's order, loosest first. */
const [OR, AND, NOT, IS, COMPARE, MEMBER, APPEND, ADD, MULTIPLY, POWER, SIGN, CAST] = [
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12,
]

const PRECEDENCE = new Map<string, number>([
  ['or', OR],
  ['and', AND],
  ['is', IS],
  ...['=', '<>', '!=', '<', '<=', '>', '>='].map((symbol): [string, number] => [symbol, COMPARE]),
  ...['not', 'between', 'in', 'like', 'ilike'].map((word): [string, number] => [word, MEMBER]),
  ['||', APPEND],
  ['+', ADD],
  ['-', ADD],
  ['*', MULTIPLY],
  ['/', MULTIPLY],
  ['%', MULTIPLY],
  ['^', POWER],
  ['::', CAST],
])

const CONSTANTS = new Map([
  ['null', null],
  ['true', true],
  ['false', false],
])
const TYPED_LITERALS = ['interval', 'timestamp', 'timestamptz', 'date']
const TRIM_SIDES = new Map([
  ['leading', 'ltrim'],
  ['trailing', 'rtrim'],
  ['both', 'btrim'],
])

const call = (name: string, at: number, ...args: Term[]): Term => ({ kind: 'call', name, args, at })
const literal = (value: string | number | boolean | null, at: number): Term => ({
  kind: 'literal',
  value,
  at,
})

/** The project's one expression grammar. */
export function parseExpression(tokens: Tokens): Term {
  return new ExpressionParser(tokens).expression()
}

class ExpressionParser {
  readonly #tokens: Tokens
  #depth = 0

  constructor(tokens: Tokens) {
    this.#tokens = tokens
  }

  /** Reads operators that bind tighter than `above`. */
  expression(above = 0): Term {
    const tokens = this.#tokens
    if (++this.#depth > LIMITS.sqlDepth) {
      throw sqlError(tokens.peek().at, `An expression may nest at most ${LIMITS.sqlDepth} deep.`)
    }
    let term = this.#prefix()
    for (;;) {
      const precedence = PRECEDENCE.get(tokens.spelling()) ?? 0
      if (precedence <= above) break
      term = this.#infix(term, precedence)
    }
    this.#depth--
    return term
  }

  #infix(left: Term, precedence: number): Term {
    const tokens = this.#tokens
    const { at } = tokens.peek()
    if (precedence === MEMBER)
      return tokens.take('not') ? call('not', at, this.#member(left)) : this.#member(left)
    const operator = tokens.next().text.toLowerCase()
    if (precedence === IS)
      return tokens.take('not') ? call('not', at, this.#is(left, at)) : this.#is(left, at)
    if (precedence === CAST) return { kind: 'cast', value: left, type: this.#type(), at }
    if (operator === '=' && tokens.sees('any', '(')) {
      tokens.next()
      return call('in', at, left, ...this.#parenthesized())
    }
    const args = [left, this.expression(precedence)]
    while (precedence <= AND && tokens.take(operator)) args.push(this.expression(precedence))
    return { kind: 'call', name: operator === '!=' ? '<>' : operator, args, at }
  }

  #member(left: Term): Term {
    const tokens = this.#tokens
    const { at } = tokens.peek()
    if (tokens.take('in')) return { kind: 'call', name: 'in', args: [left, ...this.#parenthesized()], at }
    if (tokens.take('between')) {
      const low = this.expression(MEMBER)
      tokens.expect('and')
      return call('and', at, call('>=', at, left, low), call('<=', at, left, this.expression(MEMBER)))
    }
    const name = tokens.spelling()
    if (!tokens.take('like') && !tokens.take('ilike')) throw tokens.unexpected('IN, BETWEEN or LIKE')
    const pattern = this.expression(MEMBER)
    return call(name, at, left, pattern, tokens.take('escape') ? this.expression(MEMBER) : literal('\\', at))
  }

  #is(left: Term, at: number): Term {
    const tokens = this.#tokens
    if (tokens.take('null') || tokens.take('unknown')) return call('is null', at, left)
    if (tokens.take('true')) return call('is', at, left, literal(true, at))
    if (tokens.take('false')) return call('is', at, left, literal(false, at))
    if (tokens.take('distinct', 'from')) return call('not', at, call('is', at, left, this.expression(IS)))
    throw tokens.unexpected('NULL, TRUE, FALSE or DISTINCT FROM')
  }

  #prefix(): Term {
    const tokens = this.#tokens
    const { kind, text, at } = tokens.peek()
    const word = tokens.spelling()
    if (kind === 'number') return this.#number()
    if (kind === 'string') return literal(tokens.next().text, at)
    if (kind === 'parameter') return { kind: 'parameter', name: tokens.next().text.slice(1), at }
    if (CONSTANTS.has(word) && tokens.take(word)) return literal(CONSTANTS.get(word) ?? null, at)
    if (tokens.take('not')) return call('not', at, this.expression(NOT))
    if (tokens.take('-') || tokens.take('+')) return call(text, at, this.expression(SIGN))
    if (tokens.take('case')) return this.#case(at)
    if (tokens.take('current_timestamp')) return call('now', at)
    if (word === 'select')
      throw sqlError(at, 'Subqueries are not supported. Put a named query in FROM instead.')
    if (tokens.take('(')) return this.#closed(this.expression())
    if (TYPED_LITERALS.includes(word) && tokens.peek(1).kind === 'string') return this.#typedLiteral()
    const callable = tokens.seesName() || ['cast', 'left', 'right'].includes(word)
    if (kind === 'word' && callable && tokens.take(word, '(')) return this.#call(word, at)

    const name = tokens.name('an expression')
    if (!tokens.take('.')) return { kind: 'column', name, at }
    return { kind: 'column', table: name, name: tokens.name('a column name', true), at }
  }

  #number(): Term {
    const { text, at } = this.#tokens.next()
    const value = Number(text)
    if (!Number.isFinite(value) || (/^\d+$/.test(text) && BigInt(text) !== BigInt(value))) {
      throw sqlError(at, `${text} does not fit a number, which is a 64-bit float. Keep large ids as text.`)
    }
    return literal(value, at)
  }

  #typedLiteral(): Term {
    const tokens = this.#tokens
    const type = tokens.name('a type')
    const { text, at } = tokens.next()
    // The standard's spelling, with the unit outside the quotes: interval '5' minute.
    const hasUnit = /^(second|minute|hour|day|week)s?$/.test(tokens.spelling()) && /^-?[\d.]+$/.test(text)
    const value = literal(hasUnit ? `${text} ${tokens.next().text}` : text, at)
    return { kind: 'cast', value, type, at: type.at }
  }

  #case(at: number): Term {
    const tokens = this.#tokens
    const subject = tokens.sees('when') ? undefined : this.expression()
    const args: Term[] = []
    do {
      tokens.expect('when')
      const test = this.expression()
      tokens.expect('then')
      args.push(subject ? call('=', test.at, subject, test) : test, this.expression())
    } while (tokens.sees('when'))
    args.push(tokens.take('else') ? this.expression() : literal(null, at))
    tokens.expect('end')
    return { kind: 'call', name: 'case', args, at }
  }

  /** What follows the opening parenthesis of a call. */
  #call(name: string, at: number): Term {
    const tokens = this.#tokens
    const term = this.#closed(this.#keywordArguments(name, at) ?? this.#plainArguments(name, at))
    if (tokens.sees('over', '(') || tokens.sees('filter', '(')) {
      throw sqlError(tokens.peek().at, `${tokens.spelling().toUpperCase()} (…) is not supported.`)
    }
    return term
  }

  #plainArguments(name: string, at: number): Term {
    const tokens = this.#tokens
    if (tokens.sees('distinct')) throw sqlError(tokens.peek().at, 'DISTINCT is not supported in a call.')
    if (tokens.take('*')) return { kind: 'call', name, args: [], star: true, at }
    const args = tokens.sees(')') ? [] : tokens.list(() => this.expression())
    if (name === 'substring' && args.length === 1) {
      args.push(tokens.take('from') ? this.expression() : literal(1, at))
      if (tokens.take('for')) args.push(this.expression())
    }
    return { kind: 'call', name, args, at }
  }

  #keywordArguments(name: string, at: number): Term | undefined {
    const tokens = this.#tokens
    if (name === 'cast') {
      const value = this.expression()
      tokens.expect('as')
      return { kind: 'cast', value, type: this.#type(), at }
    }
    if (name === 'extract') {
      const field = tokens.peek().kind === 'string' ? tokens.next() : tokens.name('a field such as hour')
      tokens.expect('from')
      return call('date_part', at, literal(field.text, field.at), this.expression())
    }
    if (name === 'position') {
      const part = this.expression(MEMBER)
      tokens.expect('in')
      return call('strpos', at, this.expression(), part)
    }
    if (name !== 'trim') return undefined
    const side = TRIM_SIDES.get(tokens.spelling())
    if (side) tokens.next()
    const args = tokens.sees('from') ? [] : tokens.list(() => this.expression())
    if (tokens.take('from')) args.unshift(this.expression())
    return call(side ?? 'btrim', at, ...args)
  }

  #type(): Name {
    const tokens = this.#tokens
    const type = tokens.name('a type')
    for (const rest of ['precision', 'varying', 'with time zone', 'without time zone']) {
      tokens.take(...rest.split(' '))
    }
    if (tokens.sees('('))
      throw sqlError(tokens.peek().at, 'A type takes no size here. Use round() or left().')
    return type
  }

  #parenthesized(): Term[] {
    this.#tokens.expect('(')
    return this.#closed(this.#tokens.list(() => this.expression()))
  }

  #closed<T>(inner: T): T {
    this.#tokens.expect(')')
    return inner
  }
}
