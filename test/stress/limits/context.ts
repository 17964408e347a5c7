// Stands in for workers/http/context.ts, whose objects exist only in workerd.

export const gatewayOf = (env) => env.gateway
export const channelOf = (c) => c.req.param('channel')

export function connectSocket() {
  throw new Error('This server has no sockets')
}
