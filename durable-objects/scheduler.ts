import { DurableObject } from 'cloudflare:workers'
import { Scheduler as Logic } from '../src/edge/scheduler/scheduler.ts'
import { type Answer, answer, platformOf } from './host.ts'
import { type Env, peersOf } from './peers.ts'

export class Scheduler extends DurableObject<Env> {
  readonly logic = new Logic(platformOf(this.ctx), peersOf(this.env))

  call(method: string, args: unknown[]): Promise<Answer> {
    return answer(this.logic, method, args)
  }

  override alarm(): Promise<void> {
    return this.logic.publishDue()
  }
}
