import { createWorker } from 'ebbcast/worker'

// The Durable Objects' classes, which wrangler.toml names.
export * from 'ebbcast/worker'

// Operators of your own, made with `defineElement` from 'ebbcast/element', go in `elements`.
export default createWorker({ elements: [] })
