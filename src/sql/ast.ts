import type { Value } from '../schema.ts'

/** `at` is always an offset into the SQL text. */
export interface Name {
  text: string
  quoted: boolean
  at: number
}

/** Operators are calls too, under their spelling: `+`, `and`, `in`, `like`, `case`, `is null` and so on. */
export type Term = { at: number } & (
  | { kind: 'literal'; value: Value }
  | { kind: 'parameter'; name: string }
  | { kind: 'column'; table?: Name; name: Name }
  | { kind: 'call'; name: string; args: Term[]; star?: boolean }
  | { kind: 'cast'; value: Term; type: Name; size: number[] }
)

export type Call = Extract<Term, { kind: 'call' }>
export type ColumnTerm = Extract<Term, { kind: 'column' }>

export type SelectItem =
  { kind: 'all'; table?: Name; at: number } | { kind: 'term'; term: Term; alias?: Name }

export interface FromItem {
  name: Name
  alias?: Name
  outer: boolean
  on?: Term
  using?: Name[]
}

export interface OrderItem {
  term: Term
  descending: boolean
  nullsFirst: boolean
}

export interface Select {
  items: SelectItem[]
  from: FromItem[]
  where?: Term
  groupBy: Term[]
  having?: Term
  orderBy: OrderItem[]
  limit?: Term
  offset?: Term
}

export function nameMatches(name: Name, declared: string): boolean {
  return name.quoted ? name.text === declared : name.text.toLowerCase() === declared.toLowerCase()
}
