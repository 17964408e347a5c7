import { connect } from 'ebbcast/client'
import { indexedDbStorage } from 'ebbcast/indexed-db'
import { EbbcastProvider } from 'ebbcast/react'
import { createRoot } from 'react-dom/client'
import { HOLDINGS } from '../queries.ts'
import { Portfolio } from './portfolio.tsx'

/** Filled in when the app is bundled. */
declare const EBBCAST: { url: string; channel: string }

const client = connect(EBBCAST.url, {
  channel: EBBCAST.channel,
  // Asked for at the start, and again when it has expired.
  token: async () => (await (await fetch('/token', { method: 'POST' })).json()).token,
  storage: indexedDbStorage(),
  storageKey: 'portfolio',
})
client.table('holdings', HOLDINGS)

// A page that nobody sees should not keep the radio up.
document.addEventListener('visibilitychange', () => (document.hidden ? client.pause() : client.resume()))

await client.loaded
createRoot(document.getElementById('root') as HTMLElement).render(
  <EbbcastProvider client={client}>
    <Portfolio />
  </EbbcastProvider>,
)
