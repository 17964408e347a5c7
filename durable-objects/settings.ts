import { createDurable } from 'itty-durable'
import {
  type ChannelSettings,
  DEFAULT_SETTINGS,
  type RevisedSettings,
  SETTINGS_FORMAT,
} from '../src/edge/settings.ts'

/** A channel's settings. itty-durable carries arguments as JSON in a header and stores one blob, which suits only this. */
export class Settings extends createDurable() {
  format = SETTINGS_FORMAT
  revision = 0
  chosen: Partial<ChannelSettings> = {}

  read(): RevisedSettings {
    return { ...DEFAULT_SETTINGS, ...this.chosen, revision: this.revision }
  }

  async write(changes: Partial<ChannelSettings>, replace: boolean): Promise<RevisedSettings> {
    this.chosen = replace ? changes : { ...this.chosen, ...changes }
    this.revision++
    await this.persist()
    return this.read()
  }

  async erase(): Promise<boolean> {
    await this.destroy({ reset: true })
    return true
  }
}
