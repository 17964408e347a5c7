import type { Value } from '../../src/schema.ts'
import type { Domain, Term, Type } from './description.ts'
import { FORMS, type Form, formKey } from './forms.ts'
import type { Random } from './random.ts'
import { someValue } from './sources.ts'

const EXACT = [...FORMS].filter(([, form]) => !form.inexact)
const INEXACT = [...FORMS].filter(([, form]) => form.inexact)

/** The form that Ebbcast spells as `sql`, over these arguments. */
export function call(sql: string, ...args: Term[]): Term {
  const form = formKey(
    sql,
    args.map((arg) => arg.type),
  )
  return { is: 'form', form, args, type: (FORMS.get(form) as Form).returns }
}

/** Generates well-typed expressions. A scope is the terms that they may be built from. */
export class Terms {
  readonly params: Record<string, Value> = {}
  readonly #random: Random
  readonly #startMs: number

  constructor(random: Random, startMs: number) {
    this.#random = random
    this.#startMs = startMs
  }

  /** A member of the scope or an expression over it, of any type, and never a bare constant. */
  any(scope: Term[], plainChance: number): Term {
    const random = this.#random
    const member = random.pick(scope)
    return random.chance(plainChance) ? member : this.#form(EXACT, member.type, scope, random.int(1, 2))
  }

  ofType(type: Type, scope: Term[], depth: number, domain?: Domain): Term {
    const random = this.#random
    if (depth > 0 && random.chance(0.4)) return this.#form(EXACT, type, scope, depth)
    const members = scope.filter((term) => term.type === type)
    return members.length > 0 && random.chance(0.6) ? random.pick(members) : this.#constant(type, domain)
  }

  /** Often a disjunction, since an arbitrary test passes too few rows to exercise what follows it. */
  condition(scope: Term[]): Term {
    const random = this.#random
    const test = () => this.#form(EXACT, 'boolean', scope, random.int(1, 2))
    const lenient = (member: Term) => call('{0} <> {1}', member, this.#constant(member.type, member.domain))
    if (random.chance(0.25)) return test()
    return call('{0} OR {1}', test(), random.chance(0.4) ? test() : lenient(random.pick(scope)))
  }

  aggregate(scope: Term[]): Term {
    const fn = this.#random.pick(['count', 'sum', 'avg', 'min', 'max'] as const)
    if (fn === 'count' && this.#random.chance(0.5)) return { is: 'aggregate', fn, type: 'number' }
    const arg = fn === 'sum' || fn === 'avg' ? this.#subject('number', scope, 1) : this.any(scope, 0.7)
    return { is: 'aggregate', fn, arg, type: fn === 'count' ? 'number' : arg.type }
  }

  inexact(scope: Term[]): Term {
    return this.#form(INEXACT, 'number', scope, 1)
  }

  #form(forms: [string, Form][], type: Type, scope: Term[], depth: number): Term {
    const random = this.#random
    const typed = forms.filter(([, form]) => form.returns === type)
    const fed = typed.filter(([, form]) => scope.some((term) => term.type === form.args[0]))
    const [form, { args }] = random.pick(fed.length > 0 ? fed : typed)
    const first = this.#subject(args[0], scope, depth - 1)
    const rest = args
      .slice(1)
      .map((arg) => this.ofType(arg, scope, depth - 1, arg === first.type ? first.domain : undefined))
    return { is: 'form', form, args: [first, ...rest], type }
  }

  /** Reads the scope where it can, so that few expressions fold to a constant. */
  #subject(type: Type, scope: Term[], depth: number): Term {
    const term = this.ofType(type, scope, depth)
    const members = scope.filter((member) => member.type === type)
    return term.is === 'constant' && members.length > 0 ? this.#random.pick(members) : term
  }

  #constant(type: Type, domain: Domain | undefined): Term {
    const random = this.#random
    const value = random.chance(0.06) ? null : someValue(random, type, domain, this.#startMs)
    if (random.chance(0.8)) return { is: 'constant', type, value }
    const parameter = `p${Object.keys(this.params).length}`
    this.params[parameter] =
      type === 'timestamp' && value !== null ? new Date(value as number).toISOString() : value
    return { is: 'constant', type, value, parameter }
  }
}
