import type { Expr } from '../graph/plan.ts'
import type { Column } from '../schema.ts'
import type { Call } from './ast.ts'
import { ExpressionBinder, type Scope } from './bind-expression.ts'
import { located, sqlError } from './error.ts'
import { apply } from './exprs.ts'
import { parseExpression } from './parse-expression.ts'
import { Tokens } from './tokens.ts'
import { coerce, type Typed, tryCoerce } from './types.ts'

/** The column that carries an event's opaque bytes. A selector sees attributes only. */
export const PAYLOAD = 'payload'

const COMPARISONS = ['=', '<>', '<', '<=', '>', '>=', 'in', 'like', 'ilike']
const ARITHMETIC = ['+', '-', '*', '/', '%']

/**
 * A JMS message selector, as a condition on rows with these columns. It is the grammar of queries, with
 * JMS's rules where streams of many formats need them: a name keeps its case, an attribute that a
 * stream lacks is null, and values of unlike types are never equal. With no columns it is only checked.
 */
export function compileSelector(text: string, columns: Column[]): Expr {
  return located(text, undefined, () => {
    const tokens = new Tokens(text, 'selector')
    if (tokens.peek().kind === 'end') return { lit: true }
    const term = parseExpression(tokens)
    if (tokens.peek().kind !== 'end') throw tokens.unexpected('the end of the selector')
    return coerce(new ExpressionBinder({}).bind(term, scopeOf(columns)), 'boolean', 'A selector')
  })
}

function scopeOf(columns: Column[]): Scope {
  const unknown = (at: number): Typed => ({ expr: { lit: null }, type: 'unknown', at })
  return {
    column({ table, name, at }) {
      const wanted = table ? `${table.text}.${name.text}` : name.text
      const col = columns.findIndex((column) => column.name === wanted)
      const opaque = wanted === PAYLOAD && columns[col]?.type === 'bytes'
      return col < 0 || opaque ? unknown(at) : { expr: { col }, type: columns[col].type, at }
    },
    now(at) {
      throw sqlError(at, 'A selector sees only the event, so it has no now().')
    },
    aggregate({ name, at }) {
      throw sqlError(at, `${name}() belongs in a query. A selector tests one event at a time.`)
    },
    operate(call, args, typeCall) {
      checkEscape(call)
      // What is wrong whatever the attributes are is an error. What is wrong for this stream matches nothing.
      const attributes = args.map((arg) => !('lit' in arg.expr))
      const unlike = (): Typed => {
        typeCall(args.map((arg, i) => (attributes[i] ? unknown(arg.at) : arg)))
        if (!COMPARISONS.includes(call.name)) return unknown(call.at)
        const absent = apply('or', ...args.map((arg) => apply('is_null', arg.expr)))
        return { expr: apply('case', absent, { lit: null }, { lit: false }), type: 'boolean', at: call.at }
      }
      if ([...COMPARISONS, ...ARITHMETIC].includes(call.name) && mixesTextWithOther(args)) return unlike()
      try {
        return typeCall(args)
      } catch (error) {
        if (!attributes.includes(true)) throw error
        return unlike()
      }
    },
  }
}

/** In a query '40' can be read as a number. Here quoted text is text, though it may spell a time or an interval. */
function mixesTextWithOther(args: Typed[]): boolean {
  const isText = ({ type, expr }: Typed): boolean => type === 'unknown' && 'lit' in expr && expr.lit !== null
  const other = args.find(({ type }) => type === 'number' || type === 'boolean')
  return other !== undefined && args.some((arg) => isText(arg) && tryCoerce(arg, other.type))
}

function checkEscape({ name, args, at }: Call): void {
  const given = name === 'like' ? args[2] : undefined
  if (given?.kind === 'literal' && given.value === '' && given.at !== args[1].at)
    throw sqlError(at, 'ESCAPE takes one character in quotes.')
}
