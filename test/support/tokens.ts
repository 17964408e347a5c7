const utf8 = (text) => new TextEncoder().encode(text)
const encode = (bytes) =>
  btoa(String.fromCharCode(...bytes)).replace(/[+/=]/g, (mark) => ({ '+': '-', '/': '_', '=': '' })[mark])

export const bearer = (token) => ({ authorization: token && `Bearer ${token}` })

export const tokenFor = async (channel, scopes, ttlMs?) =>
  (await channel.ok('POST', '/tokens', { scopes, ttlMs })).token

export const inAnHour = () => Math.floor(Date.now() / 1000) + 3600

/** A token made as docs/access.md says, with none of the server's code. */
export async function signed(claims, { key, kid, alg = 'HS256' }) {
  const text = [{ alg, typ: 'JWT', kid }, claims].map((part) => encode(utf8(JSON.stringify(part)))).join('.')
  if (alg === 'none') return `${text}.`
  const algorithm = { name: 'HMAC', hash: `SHA-${alg.slice(2)}` }
  const imported = await crypto.subtle.importKey('raw', utf8(key), algorithm, false, ['sign'])
  return `${text}.${encode(new Uint8Array(await crypto.subtle.sign('HMAC', imported, utf8(text))))}`
}
