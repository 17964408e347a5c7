export interface StreamSettings {
  latenessMs: number
  idleMs: number
  retentionMs: number
  private: boolean
  /** What gives when a reader falls behind retention: producers are refused, or the reader misses events. */
  overflow: 'refuse' | 'drop'
}

export const STREAM_DEFAULTS: StreamSettings = {
  latenessMs: 0,
  idleMs: 30_000,
  retentionMs: 86_400_000,
  private: false,
  overflow: 'refuse',
}
