import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { ROOT } from './package.ts'

/** The folder of the console's static files. A checkout builds them if they are stale, and a package has them. */
export async function consoleFiles(): Promise<string> {
  const builder = join(ROOT, 'scripts/console.mjs')
  if (existsSync(builder)) {
    const { refreshConsole }: { refreshConsole(): Promise<void> } = await import(pathToFileURL(builder).href)
    await refreshConsole()
  }
  return join(ROOT, 'dist/console')
}

/** The token goes in the fragment, which a browser sends nowhere. Without one, the page asks for it. */
export function consoleLink(url: string, token?: string, page?: string): string {
  const parts = [page && `/${page}`, token && `token=${encodeURIComponent(token)}`].filter(Boolean)
  return `${url}/${parts.length > 0 ? `#${parts.join('?')}` : ''}`
}
