// What expressions cost, in units of about one addition for one row. The weights are rough: they need only keep
// the slowest function within a few times the quickest.
import type { Expr } from '../graph/plan.ts'
import { FUNCTIONS } from './functions.ts'
import { JSON_FUNCTIONS } from './json.ts'

/** For a character that is only copied or compared. */
export const READ_UNITS = 1 / 8
/** A LIKE gives up after this many steps a character. */
const MOST_PASSES = 100

const each = (names: string[], units: number): Record<string, number> =>
  Object.fromEntries(names.map((name) => [name, units]))

const A_CALL: Record<string, number> = {
  ...each(Object.keys(FUNCTIONS), 4),
  ...each(['round', 'trunc', 'time_to_text', 'text_to_time', 'text_to_json', 'distance_km'], 30),
}

/** For each character of an argument. */
const A_CHARACTER: Record<string, number> = {
  ...each(
    'append concat_ws lower upper starts_with text_to_time text_to_number text_to_boolean'.split(' '),
    READ_UNITS,
  ),
  ...each(['replace', 'split_part', ...Object.keys(JSON_FUNCTIONS)], 0.5),
  ...each('length reverse ltrim rtrim btrim lpad rpad left right substr strpos like'.split(' '), 1),
  text_to_json: 3,
}

/** For one row, apart from the text in that. The list of an IN is a set, which costs the same at any size. */
export function unitsOf(expr: Expr): number {
  if ('lit' in expr && typeof expr.lit === 'string') return 1 + Math.floor(expr.lit.length * READ_UNITS)
  if (!('fn' in expr)) return 1
  const args = expr.fn === 'in' ? [expr.args[0]] : expr.args
  return args.reduce((sum, arg) => sum + unitsOf(arg), A_CALL[expr.fn] ?? 1)
}

export function isOnText(expr: Expr): boolean {
  return 'fn' in expr && expr.fn in A_CHARACTER
}

export function unitsACharacter(fn: string): number | undefined {
  return A_CHARACTER[fn]
}

/**
 * For each character of a LIKE's text. The matches that are tried overlap only where the pattern repeats a character
 * or has `_`. To make them all do so takes a text that repeats itself, as one that the query makes can.
 */
export function likeUnits(text: Expr, pattern: string): number {
  const counts = new Map<string, number>()
  let most = 0
  for (const character of pattern) {
    const count = (counts.get(character) ?? 0) + 1
    counts.set(character, count)
    if (character !== '_') most = Math.max(most, count)
  }
  const passes = Math.min(most + (counts.get('_') ?? 0), MOST_PASSES)
  return Math.max(1, isStored(text) ? passes / 4 : passes)
}

function isStored(expr: Expr): boolean {
  if (!('fn' in expr)) return 'col' in expr
  return ['lower', 'upper', 'json_path_text'].includes(expr.fn) && isStored(expr.args[0])
}
