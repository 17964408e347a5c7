import { Directory as Logic } from '../src/edge/directory/directory.ts'
import type { Platform } from '../src/edge/platform.ts'
import { Hosted } from './hosted.ts'

export class Directory extends Hosted<Logic> {
  protected start(platform: Platform): Logic {
    return new Logic(platform)
  }
}
