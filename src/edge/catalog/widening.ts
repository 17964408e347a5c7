import { Problem } from '../../problem.ts'
import { compile } from '../../sql/compile.ts'
import type { StreamDefinition } from '../stream/definition.ts'
import { breakingChanges, combine, type Format, quoted } from '../types/format.ts'
import type { NamedQuery, Names } from './names.ts'
import { streamsOf } from './queries.ts'

/** What its type's format means for a stream: the definition that it is to have, or why it cannot have it. */
export interface Fit {
  stream: StreamDefinition
  grows: boolean
  fault?: string
}

/** Tries new columns on a copy of a channel's streams, each change on top of those that went through. */
export class Widening {
  readonly #names: Names
  #streams: StreamDefinition[]
  #reads: Map<NamedQuery, number[]> | undefined

  constructor(names: Names) {
    this.#names = names
    this.#streams = names.streams
  }

  /** A new column can break a named query, as by making a name in a join ambiguous. */
  widen(stream: StreamDefinition): void {
    const streams = this.#streams.map((each) => (each.id === stream.id ? stream : each))
    const broken = this.#reading(stream.id).flatMap((query) => {
      try {
        compile(query, { streams, queries: this.#names.queries })
        return []
      } catch (error) {
        if (!(error instanceof Problem)) throw error
        return { name: query.name, cause: error.message }
      }
    })
    if (broken.length > 0) {
      const dependants = broken.map(({ name }) => name)
      const detail = `The new columns would break the named query ${quoted(dependants)}. ${broken[0].cause}`
      throw new Problem('in-use', detail, { dependants })
    }
    this.#streams = streams
  }

  /** For each stream that was declared by one of these types. */
  fits(formats: Record<string, Format>): Fit[] {
    const byType = new Map(Object.entries(formats).map(([name, format]) => [name.toLowerCase(), format]))
    return this.#names.streams.flatMap((stream) => {
      const format = stream.type && byType.get(stream.type.toLowerCase())
      if (!format) return []
      try {
        return this.#fit(stream, format)
      } catch (error) {
        if (!(error instanceof Problem)) throw error
        return { stream, grows: false, fault: error.message }
      }
    })
  }

  #fit(before: StreamDefinition, format: Format): Fit {
    const combined = combine([
      { ...before.schema, owner: 'the stream' },
      { ...format, owner: `the type "${before.type}"` },
    ])
    const stream = { ...before, schema: { ...before.schema, ...combined } }
    const [change] = breakingChanges(before.schema, stream.schema)
    if (change) throw new Problem('conflict', `A stream cannot ${change}.`)
    const grows = stream.schema.columns.length > before.schema.columns.length
    if (grows) this.widen(stream)
    return { stream, grows }
  }

  #reading(stream: number): NamedQuery[] {
    const names = this.#names
    this.#reads ??= new Map(names.queries.map((query) => [query, streamsOf(compile(query, names).nodes)]))
    return [...this.#reads].filter(([, streams]) => streams.includes(stream)).map(([query]) => query)
  }
}
