import { copyFileSync, globSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'

/** The platform's own tables begin with an underscore. */
const TABLES = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_*'"

/** How many objects of a class have a table, by workerd's files and not by asking the objects. */
export function objectsWithStorage(dataDir: string, className: string): number {
  return globSync(join(dataDir, `**/*-${className}/${'?'.repeat(64)}.sqlite`)).filter(hasTables).length
}

/** It opens a copy, so as to take no lock from workerd. */
function hasTables(file: string): boolean {
  const folder = mkdtempSync(join(tmpdir(), 'ebbcast-object-'))
  const copy = join(folder, 'copy')
  try {
    for (const suffix of ['-wal', '']) {
      try {
        copyFileSync(file + suffix, copy + suffix)
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
      }
    }
    using db = new DatabaseSync(copy)
    return db.prepare(TABLES).get() !== undefined
  } finally {
    rmSync(folder, { recursive: true })
  }
}
