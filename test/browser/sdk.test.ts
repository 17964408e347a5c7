import { describe } from 'vitest'
import { buildClient } from '../../scripts/build-client.ts'
import { realEdge } from '../client/suite/edge.ts'
import { callOf, sdkSuite } from '../client/suite/suite.ts'
import { pagesInChromium, servePage } from './chromium.ts'

const published = {
  name: 'published',
  setup(build) {
    build.onLoad({ filter: /src.client.index\.ts$/ }, async () => ({ contents: (await buildClient()).code }))
  },
}

const newChannel = realEdge()
const open = pagesInChromium()
const site = servePage('test/browser/sdk-page.ts', { plugins: [published] })

describe('as published, in Chromium, from another origin, with IndexedDB', () => {
  sdkSuite(newChannel, async () => {
    const page = await open(site.url)
    const boot = () =>
      page.evaluate('void (globalThis.state = { sdk: app.sdk, storage: app.indexedDbStorage() })')
    await boot()
    return {
      run: async (fn, arg) => JSON.parse(await page.evaluate(callOf(fn, arg))),
      relaunch: () => page.reload().then(boot),
    }
  })
})
