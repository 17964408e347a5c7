import { bundleElements } from '../durable-objects/elements.ts'
import type { Env } from '../durable-objects/peers.ts'
import type { Element } from '../src/elements/define.ts'
import { app } from './app.ts'
import { gatewayOf } from './context.ts'

export interface WorkerOptions {
  /** The elements that jobs may name. */
  elements?: Element[]
}

/** A deployment's default export. Its entry must also export the objects' classes. */
export function createWorker({
  elements = [],
}: WorkerOptions = {}): Required<Pick<ExportedHandler<Env>, 'fetch' | 'scheduled'>> {
  bundleElements(elements)
  return {
    fetch: (request, env, context) => app.fetch(request, env, context),
    scheduled: (_, env) => gatewayOf(env).channels.tendAll(),
  }
}
