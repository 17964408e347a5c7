import { execFileSync } from 'node:child_process'
import { basename } from 'node:path'

/** A zombie has ended, though nobody may ever collect it. */
function living() {
  const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat=,comm='], { encoding: 'utf8' }).trim()
  return lines.split('\n').flatMap((line) => {
    const [, pid, parent, state, command] = /(\d+) +(\d+) +(\S+) +(.*)/.exec(line)
    return state.startsWith('Z')
      ? []
      : [{ pid: Number(pid), parent: Number(parent), name: basename(command) }]
  })
}

export function descendantsOf(ancestor, all = living()) {
  return all
    .filter(({ parent }) => parent === ancestor)
    .flatMap((one) => [one, ...descendantsOf(one.pid, all)])
}

/** The workerd that runs under a process which the test started. */
export function workerdUnder({ child }) {
  const found = descendantsOf(child.pid).filter(({ name }) => name.startsWith('workerd'))
  if (found.length !== 1) throw new Error(`Process ${child.pid} has ${found.length} of workerd under it`)
  return found[0]
}

export function survivorsOf(processes) {
  return living().filter((one) => processes.some(({ pid }) => pid === one.pid))
}
