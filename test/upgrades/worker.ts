// The real Worker, with the samples' element, and with no way out to the network.
import { createWorker } from '../../workers/index.ts'
import { counting, Outside } from './outside.ts'

export * from '../../workers/index.ts'

// Miniflare runs the Worker and all its objects in one isolate.
const outside = new Outside()
globalThis.fetch = outside.fetch

const worker = createWorker({ elements: [counting] })

export default {
  ...worker,
  fetch(request, env, context) {
    if (!request.url.endsWith('/outside')) return worker.fetch(request, env, context)
    if (request.method === 'POST') outside.later = true
    return Response.json(outside.calls)
  },
}
