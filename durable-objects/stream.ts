import type { Platform } from '../src/edge/platform.ts'
import { Stream as Logic } from '../src/edge/stream/stream.ts'
import { Hosted } from './hosted.ts'

export class Stream extends Hosted<Logic> {
  protected start(platform: Platform): Logic {
    return new Logic(platform)
  }

  protected override onAlarm(logic: Logic): void {
    logic.trim()
  }
}
