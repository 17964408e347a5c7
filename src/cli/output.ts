import { getSystemErrorMap } from 'node:util'
import { Problem } from '../problem.ts'

export function print(text: string): void {
  process.stdout.write(`${text}\n`)
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value))
}

export function warn(text: string): void {
  process.stderr.write(`${text}\n`)
}

/** An error's message and, for SQL, the line at fault with its caret. */
export function explain(error: Error): string {
  const excerpt = error instanceof Problem && error.members.excerpt
  return typeof excerpt === 'string' ? `${error.message}\n${excerpt.replace(/^/gm, '  ')}` : error.message
}

/** "no such file or directory", without the code and the call that Node puts around it. */
export function systemReason({ errno, message }: NodeJS.ErrnoException): string {
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? message
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`
}

export function bytesText(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3))
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`
}
