import type { Env } from '../durable-objects/peers.ts'
import { app } from './app.ts'
import { gatewayOf } from './context.ts'

export { Catalog } from '../durable-objects/catalog.ts'
export { Directory } from '../durable-objects/directory.ts'
export { Disseminator } from '../durable-objects/disseminator.ts'
export { Prefix } from '../durable-objects/prefix.ts'
export { Settings } from '../durable-objects/settings.ts'
export { Stream } from '../durable-objects/stream.ts'

export default {
  fetch: (request, env, context) => app.fetch(request, env, context),
  scheduled: (_, env) => gatewayOf(env).channels.tendAll(),
} satisfies ExportedHandler<Env>
