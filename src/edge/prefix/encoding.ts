import { encodeBatch } from '../../broadcast/encode-batch.ts'
import type { Batch } from '../../operators/operator.ts'
import { Problem } from '../../problem.ts'

/** For a step's bookkeeping, where a throw would fail that step for all queries, and again at every retry. */
export function encodeIfFits(batch: Batch, deflate: boolean): Uint8Array | undefined {
  try {
    return encodeBatch(batch, deflate)
  } catch (error) {
    if (error instanceof Problem) return undefined
    throw error
  }
}
