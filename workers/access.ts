import { sign, verify } from 'hono/jwt'
import { timingSafeEqual } from 'hono/utils/buffer'
import { sha256 } from 'hono/utils/crypto'
import { Problem } from '../src/problem.ts'

export const SCOPES = ['publish', 'listen', 'query'] as const
export type Scope = (typeof SCOPES)[number]

/** What a request may do in the channel that it names. */
export interface Grant {
  scopes: (Scope | 'admin')[]
  anonymous: boolean
  /** Whom limits count it against: a token's short id, or 'anonymous'. The admin secret has none. */
  holder?: string
  /** When its token does. */
  expires?: number
}

/** In the year 5138, and so surely milliseconds given for seconds, which would make a token last for ever. */
const LATEST_EXPIRY = 1e11

/** Imported here, because Hono takes a secret with the word PRIVATE or PUBLIC in it for a PEM file. */
function keyOf(secret: string): Promise<CryptoKey> {
  const algorithm = { name: 'HMAC', hash: 'SHA-256' }
  return crypto.subtle.importKey('raw', new TextEncoder().encode(secret), algorithm, false, [
    'sign',
    'verify',
  ])
}

/** A JSON Web Token, HS256 under the admin secret, so that an app's backend can also make them itself. */
export async function issueToken(
  secret: string,
  channel: string,
  scopes: Scope[],
  expiresAt: number,
): Promise<string> {
  return sign({ channel, scopes, exp: Math.floor(expiresAt / 1000) }, await keyOf(secret), 'HS256')
}

export async function grantOf(
  authorization: string | undefined,
  secret: string,
  channel?: string,
): Promise<Grant> {
  if (authorization === undefined) return { scopes: [], anonymous: true, holder: 'anonymous' }
  const token = /^Bearer +(.+)$/i.exec(authorization)?.[1]
  if (!token) throw new Problem('unauthorized', 'Send the token as "Authorization: Bearer <token>".')
  if (await timingSafeEqual(token, secret)) return { scopes: ['admin', ...SCOPES], anonymous: false }

  const claims = await verify(token, await keyOf(secret), { alg: 'HS256', exp: false, iat: false }).catch(
    () => undefined,
  )
  if (!claims) throw new Problem('unauthorized', 'The token is neither the admin secret nor signed with it.')
  if (typeof claims.exp !== 'number' || claims.exp > LATEST_EXPIRY || !Array.isArray(claims.scopes)) {
    throw new Problem(
      'unauthorized',
      'A token needs the claims channel, scopes (an array) and exp (in seconds).',
    )
  }
  if (claims.exp * 1000 <= Date.now()) throw new Problem('unauthorized', 'The token has expired.')
  if (channel !== undefined && claims.channel !== channel) {
    throw new Problem('forbidden', `The token is not for the channel "${channel}".`)
  }
  const claimed: unknown[] = claims.scopes
  // Whoever may ask for any SQL may ask for a named query.
  const scopes = SCOPES.filter(
    (scope) => claimed.includes(scope) || (scope === 'listen' && claimed.includes('query')),
  )
  return { scopes, anonymous: false, holder: await holderOf(token), expires: claims.exp * 1000 }
}

/** Of the signed part alone, since base64 has several spellings of one signature. */
async function holderOf(token: string): Promise<string> {
  return ((await sha256(token.slice(0, token.lastIndexOf('.')))) as string).slice(0, 16)
}
