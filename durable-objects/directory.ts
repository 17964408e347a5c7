import { DurableObject } from 'cloudflare:workers'
import { Directory as Logic } from '../src/edge/directory.ts'
import { type Answer, answer, platformOf } from './host.ts'
import type { Env } from './peers.ts'

export class Directory extends DurableObject<Env> {
  readonly logic = new Logic(platformOf(this.ctx))

  call(method: string, args: unknown[]): Promise<Answer> {
    return answer(this.logic, method, args)
  }
}
