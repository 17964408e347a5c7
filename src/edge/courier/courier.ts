import type { Network } from '../../mashup/download.ts'
import type { Platform } from '../platform.ts'

/** Delivers one trigger's webhook calls. It calls no object. */
export class Courier {
  readonly platform: Platform
  readonly network: Network

  constructor(platform: Platform, network: Network) {
    this.platform = platform
    this.network = network
  }
}
