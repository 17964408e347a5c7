import { Problem } from '../problem.ts'
import type { Row } from '../schema.ts'
import type { TableDeclaration } from '../subscription/messages.ts'
import type { SavedQuery } from './query.ts'
import type { Session } from './session.ts'

const STATE_FORMAT = 1

/** Cursors, operator state and local rows in one piece, so that they cannot disagree. */
export interface SavedState {
  format: number
  channel: string
  /** The id that holds its lease. */
  client: string
  tables: [name: string, declaration: TableDeclaration, rows: Row[]][]
  queries: SavedQuery[]
}

export function saveState(session: Session, channel: string, client: string): string {
  const state: SavedState = {
    format: STATE_FORMAT,
    channel,
    client,
    tables: session.replica.tables.map(({ name, declaration, rows }) => [name, declaration, rows.rows()]),
    queries: [...session.queries, ...session.dormant].flatMap((query) => query.save() ?? []),
  }
  return JSON.stringify(state)
}

export function parseState(text: string, channel: string): SavedState {
  let state: SavedState | undefined
  try {
    state = JSON.parse(text) as SavedState
  } catch {
    state = undefined
  }
  if (state?.format === STATE_FORMAT && state.channel === channel) return state
  throw new Problem(
    'invalid-request',
    `The state was not saved by this version of the SDK for the channel "${channel}".`,
  )
}
