import type { Reading } from '../../formats/feeds/item.ts'
import type { Network } from '../../mashup/download.ts'
import type { Platform } from '../platform.ts'

export interface Manners {
  perHost: number
  shareFetches: boolean
}
export interface FeedAnswer {
  json: string
  count: number
  feeds?: string[]
  warning?: string
}
export interface FeedHealth {
  url: string
  status: 'ok' | 'failing'
  items: number
  lastAttemptAt: number
  lastSuccessAt: number | null
  nextAttemptAt: number | null
  failures: number
  httpStatus?: number
  error?: string
}

export class Feed {
  constructor(_platform: Platform, _network: Network) {}
  async get(_url: string, _reading: Reading, _manners: Manners): Promise<FeedAnswer> {
    return { json: '[]', count: 0 }
  }
  health(): FeedHealth[] {
    return []
  }
  trim(): void {}
  async destroy(): Promise<void> {}
}
