import { Mashup as Logic } from '../src/edge/mashup/mashup.ts'
import type { Peers } from '../src/edge/peers.ts'
import type { Platform } from '../src/edge/platform.ts'
import { Hosted } from './hosted.ts'

export class Mashup extends Hosted<Logic> {
  protected start(platform: Platform, peers: Peers): Logic {
    return new Logic(platform, peers)
  }
}
