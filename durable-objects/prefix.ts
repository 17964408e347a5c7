import type { Peers } from '../src/edge/peers.ts'
import type { Platform } from '../src/edge/platform.ts'
import { Prefix as Logic } from '../src/edge/prefix/prefix.ts'
import { Hosted } from './hosted.ts'

export class Prefix extends Hosted<Logic> {
  protected start(platform: Platform, peers: Peers): Logic {
    return new Logic(platform, peers)
  }
}
