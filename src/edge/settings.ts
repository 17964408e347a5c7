import type { Organization } from '../broadcast/format.ts'
import type { PolicyName } from '../mashup/policies.ts'
import type { Algorithm } from '../placement/algorithms.ts'
import { BUILT_IN_PROFILES, type Profile } from '../placement/profiles.ts'

export const SETTINGS_FORMAT = 1

export interface ChannelSettings {
  organization: Organization
  periodMs: number
  placement: Algorithm
  /** Whether anyone may listen to named queries without a token. */
  public: boolean
  leaseMs: number
  cycleRetentionMs: number
  /** How many sockets a Relay takes before another starts. */
  relaySockets: number
  /** How many different queries one token may have started that are still running. */
  queriesPerToken: number
  /** How often one token may make the edge work, as each isolate counts. With 0 there is no limit. */
  requestsPerMinute: number
  /** Device profiles beside the built-in ones. */
  profiles: Record<string, Profile>
  /** The order in which mashlets run, and how many run at once. */
  scheduling: PolicyName
  poolSize: number
  /** How many requests one host may have in flight, and whether runs that want one URL share a request. */
  perHost: number
  shareFetches: boolean
}

/** `revision` rises with each change, so that a late copy cannot replace a newer one. */
export type RevisedSettings = ChannelSettings & { revision: number }

export const DEFAULT_SETTINGS: ChannelSettings = {
  organization: 'indexed',
  periodMs: 1000,
  placement: 'best',
  public: false,
  leaseMs: 14_400_000,
  cycleRetentionMs: 3_600_000,
  relaySockets: 2000,
  queriesPerToken: 2000,
  requestsPerMinute: 30_000,
  profiles: {},
  scheduling: 'fair-lazy-start',
  poolSize: 64,
  perHost: 6,
  shareFetches: true,
}

export interface SettingsStore {
  read(): RevisedSettings
  /** Changes the given settings. With `replace`, the others go back to their defaults. */
  write(changes: Partial<ChannelSettings>, replace: boolean): RevisedSettings
  erase(): void
}

export function profilesOf(settings: ChannelSettings): Map<string, Profile> {
  return new Map([...Object.entries(BUILT_IN_PROFILES), ...Object.entries(settings.profiles)])
}
