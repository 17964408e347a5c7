import { expect, test } from 'vitest'
import { likeMatcher } from '../../src/operators/like.ts'

function allTexts(alphabet: string[], length: number): string[] {
  if (length === 0) return ['']
  return ['', ...allTexts(alphabet, length - 1).flatMap((rest) => alphabet.map((first) => first + rest))]
}

test('every short pattern matches what its regular expression matches', () => {
  const texts = allTexts(['a', '😀', '\n'], 4)
  for (const pattern of allTexts(['a', '😀', '%', '_'], 4)) {
    const expected = new RegExp(`^${pattern.replaceAll('%', '.*').replaceAll('_', '.')}$`, 'su')
    expect(texts.filter(likeMatcher(pattern, '\\')), pattern).toEqual(
      texts.filter((text) => expected.test(text)),
    )
  }
})

test.each([
  ['a\\%', '\\', 'a%', true],
  ['a\\%', '\\', 'ab', false],
  ['a!!!_', '!', 'a!_', true],
  ['a\\%', '', 'a\\b', true],
  ['a\\', '\\', 'a\\', true],
])(
  'the escape makes the next character literal: %s with "%s" on %s',
  (pattern, escapeWith, text, expected) => {
    expect(likeMatcher(pattern, escapeWith)(text)).toBe(expected)
  },
)

test('a pattern of 100 characters always gets an answer', () => {
  const text = 'a'.repeat(10_000)
  expect(likeMatcher(`%${'a'.repeat(98)}b`, '\\')(text)).toBe(false)
  expect(likeMatcher(`${'%a'.repeat(49)}%b`, '\\')(text)).toBe(false)
})

test('a match that would take quadratic time gives null', () => {
  expect(likeMatcher(`%${'a'.repeat(5000)}b`, '\\')('a'.repeat(10_000))).toBe(null)
})
