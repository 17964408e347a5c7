import type { Schema } from '../../schema.ts'

export interface StreamDefinition {
  id: number
  name: string
  schema: Schema
  latenessMs: number
  idleMs: number
  retentionMs: number
  private: boolean
}

export const STREAM_DEFAULTS = { latenessMs: 0, idleMs: 30_000, retentionMs: 86_400_000, private: false }
