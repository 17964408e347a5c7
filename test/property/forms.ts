import type { Type } from './description.ts'

/** One operator or function, as Ebbcast's SQL and as SQLite spell it. {0} stands for the first argument. */
export interface Form {
  args: Type[]
  returns: Type
  sql: string
  sqlite: string
  /** Its last digit may differ between engines, so nothing may be decided by it. */
  inexact: boolean
}

type Entry = [signature: string, sql: string, sqlite?: string]

const TYPES: Type[] = ['number', 'text', 'boolean', 'timestamp']

// In SQLite a timestamp is milliseconds, and a boolean is 0 or 1.
const field = (format: string) => `CAST(strftime('${format}', floor({0} / 1000.0), 'unixepoch') AS REAL)`
const floorTo = (ms: number) => `floor({0} / ${ms}.0) * ${ms}`

/** T stands for each type in turn. */
const GENERIC: Entry[] = [
  ...['=', '<>', '<', '<=', '>', '>='].map((sign): Entry => ['T T -> boolean', `{0} ${sign} {1}`]),
  ['T -> boolean', '{0} IS NULL'],
  ['T -> boolean', '{0} IS NOT NULL'],
  ['T T -> boolean', '{0} IS DISTINCT FROM {1}'],
  ['T T -> boolean', '{0} IS NOT DISTINCT FROM {1}'],
  ['T T T -> boolean', '{0} BETWEEN {1} AND {2}'],
  ['T T T -> boolean', '{0} NOT BETWEEN {1} AND {2}'],
  ['T T T T -> boolean', '{0} IN ({1}, {2}, {3})'],
  ['T T T -> boolean', '{0} NOT IN ({1}, {2})'],
  ['boolean T T -> T', 'CASE WHEN {0} THEN {1} ELSE {2} END'],
  ['boolean T boolean T -> T', 'CASE WHEN {0} THEN {1} WHEN {2} THEN {3} END'],
  ['text text T T -> T', 'CASE {0} WHEN {1} THEN {2} ELSE {3} END'],
  ['T T -> T', 'coalesce({0}, {1})'],
  ['T T -> T', 'nullif({0}, {1})'],
  ['T T -> T', 'least({0}, {1})', 'coalesce(min({0}, {1}), {0}, {1})'],
  ['T T -> T', 'greatest({0}, {1})', 'coalesce(max({0}, {1}), {0}, {1})'],
]

const LOGIC: Entry[] = [
  ['boolean boolean -> boolean', '{0} AND {1}'],
  ['boolean boolean -> boolean', '{0} OR {1}'],
  ['boolean -> boolean', 'NOT {0}'],
  ['boolean -> boolean', '{0} IS TRUE'],
  ['boolean -> boolean', '{0} IS NOT FALSE'],
  ['number -> boolean', 'CAST({0} AS boolean)', '{0} <> 0'],
]

const NUMBERS: Entry[] = [
  ...['+', '-', '*'].map((sign): Entry => ['number number -> number', `{0} ${sign} {1}`]),
  ['number number -> number', '{0} / {1}', 'CAST({0} AS REAL) / {1}'],
  ['number number -> number', '{0} % {1}', 'mod({0}, {1})'],
  ['number -> number', '- {0}'],
  ...['abs', 'sign', 'floor', 'ceil', 'round', 'trunc', 'sqrt'].map(
    (name): Entry => ['number -> number', `${name}({0})`],
  ),
  ['number -> number', 'CAST({0} AS integer)', 'round({0})'],
  ['boolean -> number', 'CAST({0} AS number)', '{0}'],
  // SQLite casts any text to some number, but compares the two as equal only if the text spells it.
  [
    'text -> number',
    'CAST(lower({0}) AS number)',
    'CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END',
  ],
]

const TEXTS: Entry[] = [
  ...["'A%'", "'%a%'", "'_'", "'%_b%'", "'%\\%'"].flatMap((pattern): Entry[] => [
    ['text -> boolean', `{0} LIKE ${pattern}`, `{0} LIKE ${pattern} ESCAPE '\\'`],
    ['text -> boolean', `{0} NOT LIKE ${pattern}`, `{0} NOT LIKE ${pattern} ESCAPE '\\'`],
  ]),
  ['text text -> boolean', '{0} LIKE {1}'],
  ['text -> boolean', "{0} ILIKE '%A%'", "lower({0}) LIKE '%a%'"],
  ['text text -> boolean', 'starts_with({0}, {1})', 'instr({0}, {1}) = 1'],
  ['text -> number', 'length({0})'],
  ['text text -> number', 'position({0} IN {1})', 'instr({1}, {0})'],
  ['text text -> text', '{0} || {1}'],
  ['text text -> text', 'concat({0}, {1})'],
  ...['lower', 'upper', 'trim', 'ltrim', 'rtrim'].map((name): Entry => ['text -> text', `${name}({0})`]),
  ['text -> text', 'substr({0}, 2, 2)'],
  ['text -> text', 'left({0}, 1)', 'substr({0}, 1, 1)'],
  ['text -> text', 'right({0}, 2)', 'substr({0}, -2)'],
  ['text text -> text', "replace({0}, 'a', {1})"],
  ['number -> text', 'CAST(floor({0}) % 1000 AS text)', "CAST(mod(floor({0}), 1000) AS INTEGER) || ''"],
  ['boolean -> text', '{0}::text', "CASE {0} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END"],
]

const TIMES: Entry[] = [
  ['timestamp -> timestamp', "{0} + interval '90 seconds'", '{0} + 90000'],
  ['timestamp -> timestamp', "{0} - interval '1 day'", '{0} - 86400000'],
  ['timestamp -> timestamp', "date_trunc('second', {0})", floorTo(1000)],
  ['timestamp -> timestamp', "date_trunc('minute', {0})", floorTo(60_000)],
  ['timestamp -> timestamp', 'CAST({0} AS date)', floorTo(86_400_000)],
  ['timestamp -> timestamp', "date_bin(interval '7 seconds', {0})", floorTo(7000)],
  [
    'timestamp -> timestamp',
    "date_trunc('month', {0})",
    "unixepoch(floor({0} / 1000.0), 'unixepoch', 'start of month') * 1000.0",
  ],
  ...Object.entries({ year: '%Y', month: '%m', week: '%V', day: '%d', dow: '%w', minute: '%M' }).map(
    ([name, format]): Entry => ['timestamp -> number', `extract(${name} FROM {0})`, field(format)],
  ),
  ['timestamp timestamp -> number', 'extract(epoch FROM {0} - {1})', '({0} - {1}) / 1000.0'],
]

const INEXACT: Entry[] = [
  ...['ln', 'sin', 'atan'].map((name): Entry => ['number -> number', `${name}({0})`]),
  ['number -> number', 'power({0}, 3)'],
]

function formsOf(entries: Entry[], inexact = false): [string, Form][] {
  return entries.map(([signature, sql, sqlite = sql]) => {
    const [args, [returns]] = signature.split(' -> ').map((side) => side.split(' ') as Type[])
    return [formKey(sql, args), { args, returns, sql, sqlite, inexact }]
  })
}

export const formKey = (sql: string, args: Type[]) => `${sql} of ${args.join(' ')}`

export const FORMS = new Map([
  ...TYPES.flatMap((type) =>
    formsOf(GENERIC.map(([signature, ...texts]) => [signature.replaceAll('T', type), ...texts])),
  ),
  ...formsOf([...LOGIC, ...NUMBERS, ...TEXTS, ...TIMES]),
  ...formsOf(INEXACT, true),
])

export function spell(key: string, dialect: 'sql' | 'sqlite', args: string[]): string {
  const form = FORMS.get(key) as Form
  return `(${form[dialect].replace(/\{(\d)\}/g, (_, at) => args[at])})`
}
