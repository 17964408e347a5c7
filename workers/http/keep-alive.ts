import type { KeepAlive } from '../../src/edge/gateway/cycles.ts'
import type { AppContext } from './context.ts'

export function keepAliveOf(c: AppContext): KeepAlive {
  return (work) => c.executionCtx.waitUntil(work)
}
