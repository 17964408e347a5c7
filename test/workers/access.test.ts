import { createExecutionContext } from 'cloudflare:test'
import { env } from 'cloudflare:workers'
import { afterEach, describe, expect, it, vi } from 'vitest'
import { decodeKeyframe, readCycleHeader, readSegment } from '../../src/broadcast/decode.ts'
import { decodeBatch } from '../../src/broadcast/decode-batch.ts'
import { Reader } from '../../src/broadcast/reader.ts'
import { ALGORITHMS } from '../../src/placement/algorithms.ts'
import { app } from '../../workers/app.ts'
import worker from '../../workers/index.ts'
import { ADMIN, ORIGIN, record, TestChannel, typesOver } from '../support/api.ts'
import { TRADES, trade } from '../support/market.ts'
import { createChannel, workerFetch } from './harness.ts'

const ALL = 'SELECT * FROM trades'
const ONE_ITEM = { operators: { a: { type: 'item', fields: { title: 'one' } } }, output: 'a' }
const JOBS = {
  jobs: { nodes: { copy: { sql: ALL, output: 'copy' } } },
  taps: { columns: { price: 'number' } },
  triggers: { sql: `${ALL} WHERE false`, url: 'https://example.com/never-called' },
}
const client = 'some-phone'

afterEach(() => vi.useRealTimers())

const bearer = (token) => ({ authorization: token && `Bearer ${token}` })
const tokenFor = async (channel, scopes, ttlMs?) =>
  (await channel.ok('POST', '/tokens', { scopes, ttlMs })).token

/** A token made as docs/http-api.md says, with none of the server's code. */
async function signed(claims, { secret = ADMIN, alg = 'HS256' } = {}) {
  const encode = (bytes) => bytes.toBase64({ alphabet: 'base64url', omitPadding: true })
  const utf8 = (text) => new TextEncoder().encode(text)
  const text = [{ alg, typ: 'JWT' }, claims].map((part) => encode(utf8(JSON.stringify(part)))).join('.')
  const key = await crypto.subtle.importKey('raw', utf8(secret), { name: 'HMAC', hash: 'SHA-256' }, false, [
    'sign',
  ])
  return `${text}.${encode(new Uint8Array(await crypto.subtle.sign('HMAC', key, utf8(text))))}`
}

const deployedWith = (secret) => async (url, init) =>
  worker.fetch(new Request(url, init), { ...env, EBBCAST_ADMIN_TOKEN: secret }, createExecutionContext())

/** A channel on the air, and every route in it with what it needs, in an order in which all succeed. */
async function everyRoute(settings?) {
  const channel = await createChannel(settings, { trades: TRADES })
  await channel.ok('PUT', '/queries/everything', { sql: ALL })
  await channel.ok('PUT', '/pipes/one', ONE_ITEM)
  const { air } = await channel.ok('POST', '/subscriptions', { client: 'first-phone', name: 'everything' })
  await channel.push('trades', trade(0, 'AAA', 1))
  await channel.cycle()
  const routes = [
    ['admin', 'GET', ''],
    ['admin', 'PUT', '', {}],
    ['admin', 'PATCH', '', {}],
    ['admin', 'POST', '/tokens', { scopes: ['listen'] }],
    ['admin', 'GET', '/plan'],
    ['admin', 'POST', '/replan'],
    ['admin', 'GET', '/streams'],
    ['admin', 'PUT', '/streams/more', TRADES],
    ['admin', 'DELETE', '/streams/more'],
    ['publish', 'GET', '/streams/trades'],
    ['publish', 'POST', '/streams/trades/events', trade(1, 'AAA', 1)],
    ['admin', 'GET', '/queries'],
    ['admin', 'PUT', '/queries/more', { sql: ALL }],
    ['admin', 'GET', '/queries/more'],
    ['admin', 'DELETE', '/queries/more'],
    ['listen', 'POST', '/subscriptions', { client, name: 'everything' }],
    ['query', 'POST', '/subscriptions', { client, sql: ALL }],
    ['listen', 'PUT', `/subscriptions/${client}`, { queries: [air.query] }],
    ['admin', 'GET', '/subscriptions'],
    ['admin', 'GET', `/subscriptions/${client}`],
    ['listen', 'DELETE', `/subscriptions/${client}`],
    ['listen', 'GET', `/keyframes/${air.incarnation}/${air.prefix}/${air.query}`],
    ['listen', 'GET', '/cycles'],
    ['listen', 'GET', `/push/${air.incarnation}?segments=${air.query}`],
    ['listen', 'GET', `/cycles/${air.incarnation}/1`],
    ...Object.entries(JOBS).flatMap(([kind, body]) => [
      ['admin', 'PUT', `/${kind}/more`, body],
      ['admin', 'GET', `/${kind}`],
      ['admin', 'GET', `/${kind}/more`],
      ['admin', 'POST', `/${kind}/more/resume`],
      ['admin', 'DELETE', `/${kind}/more`],
    ]),
    ['admin', 'PUT', '/pipes/more', ONE_ITEM],
    ['admin', 'GET', '/pipes'],
    ['admin', 'GET', '/pipes/more'],
    ['admin', 'DELETE', '/pipes/more'],
    ['listen', 'GET', '/pipes/one/run'],
    ['admin', 'GET', '/feeds'],
    ['admin', 'GET', '/status'],
    ['admin', 'POST', '/drafts/import', ONE_ITEM],
    ['admin', 'POST', '/drafts/preview', { pipe: ONE_ITEM }],
    ['admin', 'GET', '/streams/trades/events'],
    ['admin', 'GET', '/streams/trades/readers'],
    ['admin', 'GET', '/plan/history'],
    ['admin', 'DELETE', ''],
  ]
  /** Expects the routes that need one of `allowed` to succeed, and the others to answer `refusal`. */
  const expectAccess = async (token, allowed, refusal?) => {
    const [found, expected] = [[], []]
    for (const [needs, method, path, body] of routes) {
      const upgrade = path.startsWith('/push') ? 'websocket' : undefined
      const response = await channel.request(method, path, body, { ...bearer(token), upgrade })
      response.webSocket?.accept()
      await (response.webSocket ? response.webSocket.close() : response.arrayBuffer())
      found.push(`${needs} ${method} ${path}: ${response.status < 300 ? 'ok' : response.status}`)
      expected.push(`${needs} ${method} ${path}: ${allowed.includes(needs) ? 'ok' : refusal}`)
    }
    expect(found).toEqual(expected)
  }
  return { channel, routes, expectAccess }
}

describe('every route', () => {
  it('of a channel is in this test', async () => {
    const { routes } = await everyRoute()
    const served = app.routes.filter(({ path }) => path.includes(':channel'))
    const untested = served.filter((route) => {
      const pattern = new RegExp(`^${route.path.split(':channel')[1].replace(/:\w+/g, '[^/]+')}$`)
      return !routes.some(([, method, path]) => method === route.method && pattern.test(path))
    })
    expect(served.length).toBeGreaterThan(20)
    expect(untested).toEqual([])
  })

  it('is open to the admin secret', async () => {
    await (await everyRoute()).expectAccess(ADMIN, ['admin', 'publish', 'listen', 'query'])
  })

  it.each([
    ['publish', ['publish']],
    ['listen', ['listen']],
    ['query', ['listen', 'query']],
  ])('is open to the %s scope only if it needs %j', async (scope, allowed) => {
    const { channel, expectAccess } = await everyRoute()
    await expectAccess(await tokenFor(channel, [scope]), allowed, 403)
  })

  it("is closed with no token, or an altered, expired or other channel's one", async () => {
    const { channel, expectAccess } = await everyRoute()
    await expectAccess(undefined, [], 401)
    await expectAccess(await tokenFor(await createChannel(), ['publish', 'query']), [], 403)
    const token = await tokenFor(channel, ['publish', 'query'], 1000)
    const [, , signature] = (await tokenFor(channel, ['listen'])).split('.')
    await expectAccess(token.replace(/[^.]+$/, signature), [], 401)
    vi.setSystemTime(Date.now() + 2000)
    await expectAccess(token, [], 401)
  })

  it('of a public channel is open to anyone only for listening to named queries, until it is made private', async () => {
    const { channel, expectAccess } = await everyRoute({ public: true })
    await expectAccess(undefined, ['listen'], 401)
    await channel.ok('PATCH', '', { public: false })
    await expectAccess(undefined, [], 401)
  })

  it('of the types is open to the admin secret alone', async () => {
    const token = await tokenFor(await createChannel({ public: true }), ['publish', 'query'])
    const types = typesOver(workerFetch)
    for (const [method, path, body] of [
      ['PUT', '/Trade', { columns: TRADES.columns }],
      ['GET', '/Trade'],
      ['GET', ''],
      ['DELETE', '/Trade'],
    ]) {
      expect((await types.refused(method, path, body, bearer(undefined))).status).toBe(401)
      expect((await types.refused(method, path, body, bearer(token))).status).toBe(403)
      await types.ok(method, path, body)
    }
  })

  it('of the metrics is open to the admin secret alone, and the OpenAPI document to anyone', async () => {
    const token = await tokenFor(await createChannel({ public: true }), ['publish', 'query'])
    const statusOf = async (path, token) => {
      const response = await workerFetch(`${ORIGIN}/v1/${path}`, { headers: token ? bearer(token) : {} })
      await response.arrayBuffer()
      return response.status
    }
    expect(await Promise.all([undefined, token, ADMIN].map((each) => statusOf('metrics', each)))).toEqual([
      401, 403, 200,
    ])
    expect(await statusOf('openapi.json', undefined)).toBe(200)
  })

  it('tells a stranger nothing about which channels exist', async () => {
    const channel = await createChannel()
    const answerOf = (name) =>
      new TestChannel(workerFetch, name).refused('GET', '/cycles', undefined, bearer(undefined))
    expect(await answerOf('absent')).toEqual(await answerOf(channel.name))
    const listing = await workerFetch(`${ORIGIN}/v1/channels`, {
      headers: bearer(await tokenFor(channel, ['query'])),
    })
    expect((await listing.json()).code).toBe('forbidden')
  })
})

describe('a token', () => {
  const inAnHour = () => Math.floor(Date.now() / 1000) + 3600

  it("can be signed by an app's backend, and then serves a phone", async () => {
    const channel = await createChannel({}, { trades: TRADES })
    const phone = channel.phone({
      token: await signed({ channel: channel.name, scopes: ['query'], exp: inAnHour() }),
    })
    const log = await record(phone, 'SELECT symbol FROM trades')
    await channel.push('trades', trade(0, 'AAA', 1))
    await channel.cycle(phone)
    expect(log.inserted).toEqual([{ symbol: 'AAA' }])
  })

  it.each([
    ['has no expiry', { exp: undefined }, {}, 401],
    ['gives its expiry in milliseconds', { exp: Date.now() }, {}, 401],
    ['is signed with another secret', {}, { secret: 'another' }, 401],
    ['names no algorithm', {}, { alg: 'none' }, 401],
    ['names no channel', { channel: undefined }, {}, 403],
    ['claims an admin scope', { scopes: ['admin'] }, {}, 403],
  ])('is refused if it %s', async (_, claims, options, status) => {
    const channel = await createChannel()
    const token = await signed(
      { channel: channel.name, scopes: ['listen'], exp: inAnHour(), ...claims },
      options,
    )
    for (const path of ['', '/cycles'])
      expect((await channel.refused('GET', path, undefined, bearer(token))).status).toBe(status)
  })

  it.each(['my-PRIVATE-secret', 'NOT_PUBLIC'])(
    'works under the secret %s, which is no PEM file',
    async (secret) => {
      const channel = new TestChannel(deployedWith(secret), (await createChannel()).name)
      const { token } = await channel.ok('POST', '/tokens', { scopes: ['listen'] }, bearer(secret))
      await channel.ok('GET', '/cycles', undefined, bearer(token))
    },
  )

  it("with the listen scope cannot keep another's ad hoc query on the air", async () => {
    const channel = await createChannel({}, { trades: TRADES })
    const { air } = await channel.ok('POST', '/subscriptions', { client: 'first-phone', sql: ALL })
    const headers = bearer(await tokenFor(channel, ['listen']))
    expect(
      (await channel.ok('PUT', `/subscriptions/${client}`, { queries: [air.query] }, headers)).queries,
    ).toEqual([])
  })
})

describe('a private stream', () => {
  const SHOWN = "SELECT time, symbol FROM trades WHERE exchange = 'NASDAQ' AND price <> 31337"
  const PRIVATE = { trades: { ...TRADES, private: true } }

  it('cannot be read by ad hoc SQL, even by the admin, or by a named query with parameters', async () => {
    const channel = await createChannel({}, PRIVATE)
    expect((await channel.refused('POST', '/subscriptions', { client, sql: ALL })).detail).toMatch(/private/)
    expect((await channel.refused('POST', '/subscriptions', { client, sql: ALL, name: 'any' })).status).toBe(
      400,
    )
    expect(
      (await channel.refused('PUT', '/queries/some', { sql: `${ALL} WHERE price > $1` })).detail,
    ).toMatch(/no parameters/)
  })

  it('cannot be made of a stream that a phone is reading', async () => {
    const channel = await createChannel({}, { trades: TRADES })
    await record(channel.phone(), ALL)
    expect(await channel.refused('PUT', '/streams/trades', PRIVATE.trades)).toMatchObject({
      code: 'in-use',
      dependants: [ALL],
    })
  })

  it.each(ALGORITHMS)(
    'shows no hidden row, column or constant in any plan, keyframe or cycle with %s',
    async (placement) => {
      const channel = await createChannel({ placement }, PRIVATE)
      await channel.ok('PUT', '/queries/shown', { sql: SHOWN })
      await channel.ok('PUT', '/queries/latest', { sql: `${SHOWN} ORDER BY time DESC LIMIT 2` })
      const requests = [
        { name: 'shown' },
        { name: 'latest' },
        { sql: "SELECT symbol FROM shown WHERE symbol <> ''" },
        { sql: "SELECT count(*) AS n FROM shown GROUP BY hop(interval '10 seconds', interval '1 minute')" },
      ]
      const seen = []
      const bytesOf = async (path) => new Reader(await (await channel.request('GET', path)).bytes())
      const note = ({ kind, payload }) =>
        seen.push(kind === 'rows' ? decodeBatch(payload) : [...decodeKeyframe(payload).flows.values()])
      for (const [round, next] of [placement, 'client-ops', placement].entries()) {
        await channel.push('trades', [
          trade(round * 20, 'SHOWN', 77_777.5),
          trade(round * 20 + 1, 'HIDDEN', 1, 'DARK'),
        ])
        for (const request of requests) {
          const { plan, air } = await channel.ok('POST', '/subscriptions', { client, ...request })
          seen.push(plan)
          note(readSegment(await bytesOf(`/keyframes/${air.incarnation}/${air.prefix}/${air.query}`)))
        }
        await channel.place(next)
        await channel.cycle()
      }
      const { next } = await channel.ok('GET', '/cycles')
      for (let number = 1; number < next; number++) {
        const reader = await bytesOf(`/cycles/${channel.incarnation}/${number}`)
        for (const _ of readCycleHeader(reader).ids) note(readSegment(reader))
      }
      expect(next).toBeGreaterThan(2)
      expect(JSON.stringify(seen)).toContain('SHOWN')
      expect(JSON.stringify(seen)).not.toMatch(/HIDDEN|DARK|NASDAQ|77777\.5|\b31337\b/)
    },
  )
})

describe('a deployment with no secret', () => {
  it.each([undefined, ''])('refuses every call and says how to set one, when it is %j', async (secret) => {
    const { channel, routes } = await everyRoute({ public: true })
    const bare = new TestChannel(deployedWith(secret), channel.name)
    const refusal = {
      status: 503,
      code: 'not-configured',
      detail: expect.stringContaining('wrangler secret put'),
    }
    for (const [, method, path, body] of routes)
      for (const token of [undefined, String(secret)])
        expect(await bare.refused(method, path, body, bearer(token))).toEqual(refusal)
    expect(await (await deployedWith(secret)(`${ORIGIN}/v1/health`, {})).json()).toEqual(refusal)
  })
})

describe('a browser', () => {
  const origin = 'https://app.example'

  it('gets its preflight answered with no token', async () => {
    const { status, headers } = await workerFetch(`${ORIGIN}/v1/channels/any/streams/trades/events`, {
      method: 'OPTIONS',
      headers: {
        origin,
        'access-control-request-method': 'POST',
        'access-control-request-headers': 'authorization',
      },
    })
    expect(status).toBe(204)
    expect(headers.get('access-control-allow-origin')).toBe('*')
    expect(headers.get('access-control-allow-methods')).toMatch(/PUT.*PATCH.*POST.*DELETE/)
    expect(headers.get('access-control-allow-headers')).toBe(
      'authorization,content-type,idempotency-key,range,if-none-match',
    )
  })

  it('may read answers and errors alike', async () => {
    const channel = await createChannel()
    const responses = [
      await workerFetch(`${ORIGIN}/v1/health`, { headers: { origin } }),
      await channel.request('PUT', '', '{', { origin }),
      await channel.request('GET', '', undefined, { origin, authorization: 'Basic abc' }),
      await channel.request('GET', '/nowhere', undefined, { origin }),
      await deployedWith(undefined)(`${ORIGIN}/v1/health`, { headers: { origin } }),
    ]
    expect(responses.map(({ status }) => status)).toEqual([200, 400, 401, 404, 503])
    expect(responses[2].headers.get('www-authenticate')).toBe('Bearer')
    for (const response of responses) {
      await response.arrayBuffer()
      expect(response.headers.get('access-control-allow-origin')).toBe('*')
      expect(response.headers.get('access-control-expose-headers')).toContain('content-range')
    }
  })
})
