import { DurableObject } from 'cloudflare:workers'
import { Courier as Logic } from '../src/edge/courier/courier.ts'
import { type Answer, answer, platformOf } from './host.ts'
import type { Env } from './peers.ts'

export class Courier extends DurableObject<Env> {
  readonly logic = new Logic(platformOf(this.ctx), {
    fetch: (url, init) => fetch(url, init),
    allowed: this.env.EBBCAST_ALLOW_PRIVATE ?? '',
  })

  call(method: string, args: unknown[]): Promise<Answer> {
    return answer(this.logic, method, args)
  }

  override alarm(): Promise<void> {
    return this.logic.deliver()
  }
}
