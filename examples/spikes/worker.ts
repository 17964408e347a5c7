import { createWorker } from 'ebbcast/worker'
import { spike } from './spike.ts'

// The Durable Objects' classes.
export * from 'ebbcast/worker'

export default createWorker({ elements: [spike] })
