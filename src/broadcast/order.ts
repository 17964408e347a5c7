import type { EncodedSegment } from './encode.ts'

/**
 * The paper's sorted broadcast: descending R/|D|, where R is how many phones read a result and |D|
 * its size. When a cycle has several steps of one result they count as one, and stay in step order.
 */
export function byPriority(segments: EncodedSegment[], readers: (id: number) => number): EncodedSegment[] {
  const sizes = new Map<number, number>()
  for (const { id, bytes } of segments) sizes.set(id, (sizes.get(id) ?? 0) + bytes.length)
  const priority = (id: number): number => readers(id) / (sizes.get(id) as number)
  return segments.toSorted((a, b) => priority(b.id) - priority(a.id) || a.id - b.id)
}
