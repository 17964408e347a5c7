import { createWorker } from './worker.ts'

export { Catalog } from '../durable-objects/catalog.ts'
export { Courier } from '../durable-objects/courier.ts'
export { Directory } from '../durable-objects/directory.ts'
export { Disseminator } from '../durable-objects/disseminator.ts'
export { Feed } from '../durable-objects/feed.ts'
export { Mashup } from '../durable-objects/mashup.ts'
export { Prefix } from '../durable-objects/prefix.ts'
export { Relay } from '../durable-objects/relay.ts'
export { Scheduler } from '../durable-objects/scheduler.ts'
export { Settings } from '../durable-objects/settings.ts'
export { Stream } from '../durable-objects/stream.ts'
export type { WorkerOptions } from './worker.ts'
export { createWorker }

export default createWorker()
