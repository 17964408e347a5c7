import { DurableObject } from 'cloudflare:workers'
import { Stream as Logic } from '../src/edge/stream/stream.ts'
import { type Answer, answer, platformOf } from './host.ts'
import type { Env } from './peers.ts'

export class Stream extends DurableObject<Env> {
  readonly logic = new Logic(platformOf(this.ctx))

  call(method: string, args: unknown[]): Promise<Answer> {
    return answer(this.logic, method, args)
  }

  override alarm(): void {
    this.logic.trim()
  }
}
