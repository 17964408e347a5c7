import { once } from 'node:events'
import { WebSocket } from 'ws'
import { probe, type Rig } from './rig.ts'

export type Ask = <T>(method: string, params?: object) => Promise<T>

/** The inspector is attached only for this work, since code is slower under it. */
async function inspecting<T>({ inspectorUrl }: Rig, work: (ask: Ask) => Promise<T>): Promise<T> {
  const socket = new WebSocket(inspectorUrl)
  await once(socket, 'open')
  let asked = 0
  socket.on('message', (text) => {
    const { id, result } = JSON.parse(text.toString())
    socket.emit(`answer ${id}`, result)
  })
  try {
    return await work(async (method, params) => {
      socket.send(JSON.stringify({ id: ++asked, method, params }))
      return (await once(socket, `answer ${asked}`))[0]
    })
  } finally {
    socket.terminate()
  }
}

/** What the product's isolate holds in objects and buffers, once its garbage has gone. */
export async function heapBytes(rig: Rig): Promise<number> {
  // Buffers are freed only after the collection that finds them dead.
  await probe(rig, 'gc')
  await probe(rig, 'gc')
  const heap = await inspecting(rig, (ask) =>
    ask<{ usedSize: number; backingStorageSize: number }>('Runtime.getHeapUsage'),
  )
  return heap.usedSize + heap.backingStorageSize
}
