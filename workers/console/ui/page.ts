import type { Channel } from '../api/answers.ts'
import type { Live } from '../api/use-live-query.ts'

export interface PageProps {
  channel: Channel
  /** The last part of the address, such as a stream's name. */
  item?: string
  live: Live
}
