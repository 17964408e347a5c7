import { DurableObject } from 'cloudflare:workers'
import { Catalog as Logic } from '../src/edge/catalog/catalog.ts'
import { type Answer, answer, platformOf } from './host.ts'
import type { Env } from './peers.ts'

export class Catalog extends DurableObject<Env> {
  readonly logic = new Logic(platformOf(this.ctx))

  call(method: string, args: unknown[]): Promise<Answer> {
    return answer(this.logic, method, args)
  }
}
