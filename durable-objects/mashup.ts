import { DurableObject } from 'cloudflare:workers'
import { Mashup as Logic } from '../src/edge/mashup.ts'
import { type Answer, answer, platformOf } from './host.ts'
import { type Env, peersOf } from './peers.ts'

export class Mashup extends DurableObject<Env> {
  readonly logic = new Logic(platformOf(this.ctx), peersOf(this.env))

  call(method: string, args: unknown[]): Promise<Answer> {
    return answer(this.logic, method, args)
  }
}
