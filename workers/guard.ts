import type { MiddlewareHandler } from 'hono'
import { tryDecode } from 'hono/utils/url'
import { TOKEN_PROTOCOL } from '../src/broadcast/format.ts'
import { Problem } from '../src/problem.ts'
import { type Grant, grantOf } from './access.ts'
import { type AppContext, type AppEnv, channelOf, gatewayOf } from './context.ts'

export function secretOf(c: AppContext): string {
  const secret = c.env.EBBCAST_ADMIN_TOKEN
  if (secret) return secret
  throw new Problem(
    'not-configured',
    'This deployment has no admin secret, so it refuses every call. ' +
      'Set one with: npx wrangler secret put EBBCAST_ADMIN_TOKEN',
  )
}

/** Lets a request through if its token has the scope, or if it only listens and the channel is public. */
export function needs(scope: Grant['scopes'][number]): MiddlewareHandler<AppEnv> {
  return async (c, next) => {
    const grant = await grantOf(authorizationOf(c), secretOf(c), c.req.param('channel'))
    if (!grant.scopes.includes(scope) && !(scope === 'listen' && (await isPublic(c)))) {
      const wanted = scope === 'admin' ? 'the admin secret' : `a token with the ${scope} scope`
      throw grant.anonymous
        ? new Problem('unauthorized', `This needs ${wanted}, sent as "Authorization: Bearer <token>".`)
        : new Problem('forbidden', `This needs ${wanted}.`)
    }
    c.set('grant', grant)
    await next()
  }
}

function authorizationOf(c: AppContext): string | undefined {
  const protocols = c.req.header('sec-websocket-protocol')?.split(/ *, */)
  const token = protocols?.find((each) => each.startsWith(TOKEN_PROTOCOL))?.slice(TOKEN_PROTOCOL.length)
  return c.req.header('authorization') ?? (token && `Bearer ${tryDecode(token, decodeURIComponent)}`)
}

/** To a stranger, a channel that does not exist looks like one that is not public. */
async function isPublic(c: AppContext): Promise<boolean> {
  try {
    const { settings, incarnation } = await gatewayOf(c.env).channels.recent(channelOf(c))
    if (!settings.public || (c.req.param('incarnation') ?? incarnation) === incarnation)
      return settings.public
  } catch (error) {
    if (error instanceof Problem && error.code === 'unknown-channel') return false
    throw error
  }
  // Another incarnation may not have been public, and its cycles may still be cached here.
  throw new Problem('unknown-channel', 'This incarnation of the channel does not exist.')
}
