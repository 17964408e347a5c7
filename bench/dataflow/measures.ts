export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now()
  await work()
  return performance.now() - start
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0)
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, i) => i)
}
