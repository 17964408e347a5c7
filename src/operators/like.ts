const ANY_RUN = 0
const ANY_ONE = 1
const STEPS_PER_CHARACTER = 100

/**
 * Compiles a LIKE pattern. Matching takes linear time, which a RegExp cannot promise: it gives null
 * when it runs out of steps, and only a pattern of over 100 characters can.
 */
export function likeMatcher(pattern: string, escapeWith: string): (text: string) => boolean | null {
  const parts: (string | number)[] = []
  const characters = [...pattern]
  for (let i = 0; i < characters.length; i++) {
    const character = characters[i]
    if (character === escapeWith) parts.push(characters[++i] ?? character)
    else parts.push(character === '%' ? ANY_RUN : character === '_' ? ANY_ONE : character)
  }
  return (text) => {
    let part = 0
    let at = 0
    let retryPart = -1
    let retryAt = 0
    let steps = STEPS_PER_CHARACTER * (text.length + parts.length)
    while (at < text.length) {
      if (steps-- === 0) return null
      const expected = parts[part]
      if (expected === ANY_RUN) {
        retryPart = ++part
        retryAt = at
      } else if (
        expected === ANY_ONE ||
        (expected !== undefined && text.startsWith(expected as string, at))
      ) {
        at += width(text, at)
        part++
      } else if (retryPart < 0) {
        return false
      } else {
        retryAt += width(text, retryAt)
        at = retryAt
        part = retryPart
      }
    }
    while (parts[part] === ANY_RUN) part++
    return part === parts.length
  }
}

function width(text: string, at: number): number {
  return (text.codePointAt(at) as number) > 0xffff ? 2 : 1
}
