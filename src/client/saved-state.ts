import type { TableDeclaration } from '../graph/subscription.ts'
import { Problem } from '../problem.ts'
import type { Row } from '../schema.ts'
import { Table } from './local-tables.ts'
import { Query, type SavedQuery } from './query.ts'
import type { Session } from './session.ts'

const STATE_FORMAT = 1

/** Cursors, operator state and local rows in one piece, so that they cannot disagree. */
interface SavedState {
  format: number
  channel: string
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

/** Loads a saved state into a new session, and gives the client id that holds its lease. */
export function loadState(session: Session, channel: string, text: string): string {
  const state = parse(text)
  if (state?.format !== STATE_FORMAT || state.channel !== channel) {
    throw new Problem(
      'invalid-request',
      `The state was not saved by this version of the SDK for the channel "${channel}".`,
    )
  }
  for (const [name, declaration, rows] of state.tables) {
    const table = new Table(name, declaration)
    table.rows.apply({ rows })
    session.replica.tables.push(table)
  }
  session.dormant = state.queries.map(Query.restore)
  return state.client
}

function parse(text: string): SavedState | undefined {
  try {
    return JSON.parse(text) as SavedState
  } catch {
    return undefined
  }
}
