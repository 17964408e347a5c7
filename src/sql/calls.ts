import type { Expr } from '../graph/plan.ts'
import { didYouMean } from '../suggest.ts'
import { sqlError } from './error.ts'
import { apply } from './exprs.ts'
import { JSON_FORMS } from './json-calls.ts'
import { datePart, dateTrunc, timezone, toChar } from './time-calls.ts'
import {
  article,
  cast,
  coerce,
  type Result,
  type SqlType,
  type Typed,
  tryCoerce,
  unify,
  unreadable,
} from './types.ts'

interface Overload {
  parameters: SqlType[]
  required: number
  returns: SqlType
  build(...args: Expr[]): Expr
}

/** `signature` reads "text number? -> text". `build` is an operator function's name, or makes the call itself. */
function overload(signature: string, build: string | Overload['build']): Overload {
  const [left, returns] = signature.split('->').map((part) => part.trim())
  const parameters = left.split(' ').filter(Boolean)
  return {
    parameters: parameters.map((parameter) => parameter.replace('?', '') as SqlType),
    required: parameters.filter((parameter) => !parameter.endsWith('?')).length,
    returns: returns as SqlType,
    build: typeof build === 'string' ? (...args) => apply(build, ...args) : build,
  }
}

const each = (signature: string, names: string): [string, Overload[]][] =>
  names.split(' ').map((entry) => {
    const [name, fn = name] = entry.split('=')
    return [name, [overload(signature, fn)]]
  })
const shifted = (fn: string) => (a: Expr, b: Expr) => apply('number_to_time', apply(fn, a, b))

const OVERLOADS = new Map<string, Overload[]>([
  ...each(
    'number -> number',
    'abs sign floor ceil ceiling=ceil sqrt exp ln log10 sin cos tan asin acos atan',
  ),
  ...each('number number -> number', 'mod %=mod power pow=power ^=power atan2'),
  ...each('number number? -> number', 'round trunc'),
  ...each('text -> text', 'lower upper reverse'),
  ...each('text -> number', 'length char_length=length character_length=length'),
  ...each('text text? -> text', 'ltrim rtrim btrim'),
  ...each('text number -> text', 'left right'),
  ...each('text number number? -> text', 'substr substring=substr'),
  ...each('text number text? -> text', 'lpad rpad'),
  ...each('text text -> number', 'strpos position=strpos'),
  ...each('text text -> boolean', 'starts_with'),
  ...each('text text text -> text', 'replace'),
  ...each('text text number -> text', 'split_part'),
  ...each('interval timestamp timestamp? -> timestamp', 'date_bin'),
  ...each('boolean -> boolean', 'not'),
  ...each('number number number number -> number', 'distance_km'),
  ...each('json -> text', 'json_typeof jsonb_typeof=json_typeof'),
  ...each('json -> number', 'json_array_length jsonb_array_length=json_array_length'),
  ...Object.entries({
    '+': [
      overload('number -> number', (a) => a),
      overload('number number -> number', 'add'),
      overload('interval interval -> interval', 'add'),
      overload('timestamp interval -> timestamp', shifted('add')),
      overload('interval timestamp -> timestamp', shifted('add')),
    ],
    '-': [
      overload('number -> number', 'neg'),
      overload('interval -> interval', 'neg'),
      overload('number number -> number', 'sub'),
      overload('interval interval -> interval', 'sub'),
      overload('timestamp interval -> timestamp', shifted('sub')),
      overload('timestamp timestamp -> interval', 'sub'),
    ],
    '*': [
      overload('number number -> number', 'mul'),
      overload('interval number -> interval', 'mul'),
      overload('number interval -> interval', 'mul'),
    ],
    '/': [overload('number number -> number', 'div'), overload('interval number -> interval', 'div')],
    log: [
      overload('number -> number', 'log10'),
      overload('number number -> number', (base, a) => apply('div', apply('log10', a), apply('log10', base))),
    ],
    div: [overload('number number -> number', (a, b) => apply('trunc', apply('div', a, b)))],
    cot: [overload('number -> number', (a) => apply('div', { lit: 1 }, apply('tan', a)))],
    width_bucket: [overload('number number number number -> number', widthBucket)],
    repeat: [
      overload('text number -> text', (text, times) =>
        apply('rpad', { lit: '' }, apply('mul', apply('length', text), apply('trunc', times)), text),
      ),
    ],
    date: [overload('timestamp -> timestamp', (time) => apply('date_trunc', { lit: 'day' }, time))],
    pi: [overload('-> number', () => ({ lit: Math.PI }))],
    radians: [overload('number -> number', (a) => apply('mul', a, { lit: Math.PI / 180 }))],
    degrees: [overload('number -> number', (a) => apply('div', a, { lit: Math.PI / 180 }))],
    to_timestamp: [
      overload('number -> timestamp', (a) =>
        apply('number_to_time', apply('round', apply('mul', a, { lit: 1000 }))),
      ),
    ],
  }),
])

type Form = (args: Typed[], at: number) => Result

const boolean = (expr: Expr): Result => ({ expr, type: 'boolean' })

const comparison =
  (fn: string, flipped = false): Form =>
  (args) => {
    const { exprs } = unify(args, 'This comparison')
    return boolean(apply(fn, ...(flipped ? exprs.reverse() : exprs)))
  }

const junction =
  (fn: string): Form =>
  (args) =>
    boolean(apply(fn, ...args.map((arg) => coerce(arg, 'boolean', `Each side of ${fn.toUpperCase()}`))))

const ofOneType =
  (fn: string): Form =>
  (args) => {
    const { exprs, type } = unify(args, `${fn}()`)
    return { expr: apply(fn, ...exprs), type }
  }

const like =
  (ignoresCase: boolean): Form =>
  (args) => {
    const [text, pattern, escapeWith] = args.map((arg) => coerce(arg, 'text', 'Each side of LIKE'))
    if ('lit' in escapeWith && escapeWith.lit === null) return boolean(escapeWith)
    if (!('lit' in escapeWith) || [...String(escapeWith.lit)].length > 1) {
      throw sqlError(args[2].at, 'ESCAPE takes one character in quotes.')
    }
    // Folding case would make an escape of the letter's other case too.
    if (ignoresCase && /\p{L}/u.test(String(escapeWith.lit))) {
      throw sqlError(args[2].at, 'The ESCAPE of ILIKE cannot be a letter.')
    }
    const fold = (expr: Expr): Expr => (ignoresCase ? apply('lower', expr) : expr)
    return boolean(apply('like', fold(text), fold(pattern), escapeWith))
  }

/** Calls that take any type, or any number of arguments: the least and most arguments, and the rule. */
const FORMS = new Map<string, [least: number, most: number, Form]>(
  Object.entries<[number, number, Form]>({
    and: [2, Infinity, junction('and')],
    or: [2, Infinity, junction('or')],
    '=': [2, 2, comparison('eq')],
    '<>': [2, 2, comparison('ne')],
    '<': [2, 2, comparison('lt')],
    '<=': [2, 2, comparison('le')],
    '>': [2, 2, comparison('lt', true)],
    '>=': [2, 2, comparison('le', true)],
    is: [2, 2, comparison('same')],
    'is null': [1, 1, ([value]) => boolean(apply('is_null', value.expr))],
    like: [3, 3, like(false)],
    ilike: [3, 3, like(true)],
    in: [1, Infinity, member],
    case: [3, Infinity, choice],
    coalesce: [1, Infinity, ofOneType('coalesce')],
    least: [1, Infinity, ofOneType('least')],
    greatest: [1, Infinity, ofOneType('greatest')],
    nullif: [2, 2, nullIf],
    '||': [2, 2, appended],
    concat: [1, Infinity, (args, at) => concatenation([{ expr: { lit: '' }, type: 'text', at }, ...args])],
    concat_ws: [2, Infinity, concatenation],
    chr: [1, 1, character],
    to_char: [2, 2, toChar],
    timezone: [2, 2, timezone],
    extract: [2, 2, datePart],
    date_part: [2, 2, datePart],
    date_trunc: [2, 2, dateTrunc],
    ...JSON_FORMS,
  }),
)

/** Names from other databases, each with the nearest function here. */
const OTHER_DIALECTS = new Map(
  Object.entries({
    ...{ ifnull: 'coalesce', nvl: 'coalesce', len: 'length', instr: 'strpos', average: 'avg', mean: 'avg' },
    ...{
      strftime: 'to_char',
      date_format: 'to_char',
      time_bucket: 'date_bin',
      from_unixtime: 'to_timestamp',
    },
    ...{ year: 'extract', month: 'extract', day: 'extract', hour: 'extract', minute: 'extract' },
  }),
)

/** Types one call of a scalar function or operator. `otherNames` are offered too when the name is unknown. */
export function typeCall(name: string, args: Typed[], at: number, otherNames: string[]): Typed {
  const form = FORMS.get(name)
  if (form) {
    const [least, most, rule] = form
    if (args.length >= least && args.length <= most) return { ...rule(args, at), at }
    const count = least === 1 ? 'one argument' : `${least} arguments`
    throw sqlError(at, `${name}() takes ${least === most ? count : `at least ${count}`}.`)
  }
  const overloads = OVERLOADS.get(name)
  if (!overloads) {
    const names = [...OVERLOADS.keys(), ...FORMS.keys(), ...otherNames].filter((known) => /^\w+$/.test(known))
    throw sqlError(
      at,
      `There is no function "${name}".${didYouMean(OTHER_DIALECTS.get(name) ?? name, names)}`,
    )
  }
  const fitting = overloads.filter((o) => args.length >= o.required && args.length <= o.parameters.length)
  for (const { parameters, returns, build } of fitting) {
    const exprs = args.map((arg, i) => tryCoerce(arg, parameters[i]))
    if (exprs.every((expr) => expr !== undefined)) return { expr: build(...exprs), type: returns, at }
  }
  throw mismatch(name, args, at, overloads, fitting)
}

function mismatch(
  name: string,
  args: Typed[],
  at: number,
  overloads: Overload[],
  fitting: Overload[],
): Error {
  const close = fitting.find((o) =>
    args.every(({ type }, i) => type === 'unknown' || type === o.parameters[i]),
  )
  const literal = close ? args.findIndex((arg, i) => !tryCoerce(arg, close.parameters[i])) : -1
  if (close) return unreadable(args[literal], close.parameters[literal])
  const given = args.map((arg) => article(arg.type)).join(' and ') || 'no arguments'
  if (!/^\w/.test(name)) return sqlError(at, `"${name}" does not apply to ${given}.`)
  const shapes = overloads.map(({ parameters, required }) =>
    parameters.map((type, i) => (i < required ? type : `[${type}]`)).join(', '),
  )
  return sqlError(at, `${name} takes (${shapes.join(') or (')}), but was given ${given}.`)
}

function member(args: Typed[]): Result {
  const [value, ...list] = unify(args, 'IN').exprs
  const constants = list.filter((item) => 'lit' in item)
  const tests = list.filter((item) => !('lit' in item)).map((item) => apply('eq', value, item))
  if (constants.length > 0) tests.push(apply('in', value, ...constants))
  return boolean(apply('or', ...tests))
}

function choice(args: Typed[]): Result {
  const isTest = (i: number): boolean => i % 2 === 0 && i < args.length - 1
  const { type } = unify(
    args.filter((_, i) => !isTest(i)),
    'CASE',
  )
  return {
    expr: apply('case', ...args.map((arg, i) => coerce(arg, isTest(i) ? 'boolean' : type, 'WHEN'))),
    type,
  }
}

function nullIf(args: Typed[]): Result {
  const { exprs, type } = unify(args, 'nullif()')
  return { expr: apply('case', apply('eq', ...exprs), { lit: null }, exprs[0]), type }
}

function textual(fn: string, args: Typed[]): Result {
  return { expr: apply(fn, ...args.map((arg) => cast(arg, 'text'))), type: 'text' }
}

/** PostgreSQL would merge the JSON, so giving text would be a wrong answer. */
function appended(args: Typed[], at: number): Result {
  if (args.every(({ type }) => type === 'json'))
    throw sqlError(at, '|| does not merge JSON. To join its text, use ->> or CAST.')
  return textual('append', args)
}

/** PostgreSQL's concat() writes a boolean as t or f, though its cast spells the word out. */
function concatenation(args: Typed[]): Result {
  const abbreviated = args.map(
    (arg): Typed =>
      arg.type === 'boolean'
        ? { ...arg, expr: apply('left', cast(arg, 'text'), { lit: 1 }), type: 'text' }
        : arg,
  )
  return textual('concat_ws', abbreviated)
}

/** Only for constants, so that phones need no function for it. */
function character([code]: Typed[]): Result {
  const expr = coerce(code, 'number', 'The argument of chr()')
  if ('lit' in expr && expr.lit === null) return { expr, type: 'text' }
  const point = 'lit' in expr ? (expr.lit as number) : 0
  if (!Number.isInteger(point) || point < 1 || point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) {
    throw sqlError(code.at, 'chr() takes a constant that is a Unicode code point.')
  }
  return { expr: { lit: String.fromCodePoint(point) }, type: 'text' }
}

/** 0 below `low`, then 1 to `count`, then `count` + 1 from `high` on. The bounds may be in either order. */
function widthBucket(value: Expr, low: Expr, high: Expr, count: Expr): Expr {
  const scaled = apply('div', apply('mul', apply('sub', value, low), count), apply('sub', high, low))
  const bucket = apply('greatest', { lit: -1 }, apply('least', apply('floor', scaled), count))
  const valid = apply('and', apply('lt', { lit: 0 }, count), apply('not', apply('is_null', scaled)))
  return apply('case', valid, apply('add', bucket, { lit: 1 }), { lit: null })
}
