// An app's use of every export, which the tests compile against the installed package.
export const CLIENT_APP = `
import { connect, type LiveQuery, Problem } from 'ebbcast/client'
import { defineConfig } from 'ebbcast/config'
import { defineElement } from 'ebbcast/element'
import { fileStorage } from 'ebbcast/file-storage'
import { indexedDbStorage } from 'ebbcast/indexed-db'

declare module 'ebbcast/element' {
  interface Types { Trade: { price: number } }
}

const client = connect('', { channel: 'c', storage: fileStorage('.') ?? indexedDbStorage() })
export const query: LiveQuery<{ n: number }> = client.watch<{ n: number }>('SELECT 1 AS n')
export const code: string = new Problem('conflict', '').code
// @ts-expect-error
connect('', {})
// @ts-expect-error
defineConfig({ channels: { c: { periodMs: 'soon' } } })
// @ts-expect-error
client.table('t', { columns: { n: 'integer' } })
defineElement({ name: 'e', inputs: { trades: { type: 'Trade' } }, process: ({ event }) => event.price.toFixed() })
`

export const REACT_APP = `
import { useLiveQuery } from 'ebbcast/react'

export const useN = (): number => useLiveQuery<{ n: number }>('q').rows[0].n
// @ts-expect-error
export const useWrong = () => useLiveQuery(1)
`

export const SERVICE = `
import { serveElements } from 'ebbcast/service'
import { createWorker } from 'ebbcast/worker'

export default serveElements([])
// @ts-expect-error
export const wrong = () => createWorker({ elements: [1] })
`

/** A project's entry with a route of its own, which reads a variable of its wrangler.toml. */
export const OWN_WORKER = `
import { createWorker } from 'ebbcast/worker'

export * from 'ebbcast/worker'

const ebbcast = createWorker<{ GREETING: string }>()
export default {
  ...ebbcast,
  fetch: (request, env, context) =>
    request.url.endsWith('/v1/greeting') ? new Response(env.GREETING) : ebbcast.fetch(request, env, context),
} satisfies ExportedHandler<{ GREETING: string }>
`
