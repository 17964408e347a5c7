/** The field that marks a row of a table as a delete. */
export const DELETED = '_deleted'

export function foldName(name: string): string {
  return name
    .normalize('NFC')
    .trim()
    .toLowerCase()
    .replace(/[\s_]+/g, '_')
}

/** Finds a name among `names`: exactly, else folded where just one of them folds that way, else -1. */
export function nameFinder(names: string[]): (name: string) => number {
  const exact = new Map<string, number>()
  const folded = new Map<string, number>()
  names.forEach((name, i) => {
    if (exact.has(name)) return
    exact.set(name, i)
    const key = foldName(name)
    folded.set(key, folded.has(key) ? -1 : i)
  })
  return (name) => exact.get(name) ?? folded.get(foldName(name)) ?? -1
}
