import { DurableObject } from 'cloudflare:workers'
import type { Wish } from '../src/edge/relay/groups.ts'
import { Relay as Logic } from '../src/edge/relay/relay.ts'
import { type Answer, answer, platformOf } from './host.ts'
import type { Env } from './peers.ts'

/** How the gateway tells a Relay what a new socket is for. */
export const SEAT_HEADER = 'ebbcast-seat'

export class Relay extends DurableObject<Env> {
  readonly logic = new Logic(platformOf(this.ctx), () =>
    this.ctx
      .getWebSockets()
      .filter((socket) => socket.readyState === WebSocket.OPEN)
      .map((socket) => [socket, socket.deserializeAttachment() as Wish]),
  )

  call(method: string, args: unknown[]): Promise<Answer> {
    return answer(this.logic, method, args)
  }

  override fetch(request: Request): Response {
    const { wish, from } = JSON.parse(request.headers.get(SEAT_HEADER) ?? '') as { wish: Wish; from: number }
    const [phone, own] = Object.values(new WebSocketPair())
    own.serializeAttachment(wish)
    this.ctx.acceptWebSocket(own)
    this.logic.open(own, wish, from)
    return new Response(null, { status: 101, webSocket: phone })
  }

  override webSocketMessage(socket: WebSocket): void {
    this.logic.ping(socket)
  }

  override webSocketClose(socket: WebSocket): void {
    this.logic.closed(socket)
  }

  override webSocketError(socket: WebSocket): void {
    this.logic.closed(socket)
  }

  override alarm(): Promise<void> {
    return this.logic.flush()
  }
}
