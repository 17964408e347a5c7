import { once } from 'node:events'
import { createServer } from 'node:net'
import { expect } from 'vitest'
import { served, until } from '../../cli/support.ts'
import { ADMIN } from '../../support/api.ts'
import { survivorsOf, workerdUnder } from '../../support/processes.ts'

/** The real `ebbcast dev`, on one port and one folder through all its lives. */
export class Victim {
  /** Each `dev` process so far. */
  lives = []
  #place
  #port
  #workerd

  static async start(place) {
    const victim = new Victim()
    victim.#place = place
    victim.#port = await freePort()
    await victim.#launch()
    return victim
  }

  get url() {
    return `http://127.0.0.1:${this.#port}`
  }

  /** Kills `workerd`, `dev` or `both` before it returns, and resolves when a new workerd is serving. */
  async kill(whom) {
    const dev = this.lives.at(-1)
    const workerd = this.#workerd
    const said = dev.stderr.length
    if (whom !== 'workerd') dev.child.kill('SIGKILL')
    // With `dev` gone the watchdog kills it too, and may be first.
    if (whom !== 'dev') killUnlessGone(workerd.pid)
    if (whom === 'workerd') {
      await until(() => expect(dev.stderr.slice(said)).toContain('workerd is running again'))
      this.#workerd = workerdUnder(dev)
    } else {
      await dev.ended
      await this.#launch()
    }
    expect(survivorsOf([workerd])).toEqual([])
  }

  async #launch() {
    // No cron comes in time to set an alarm again, so each must outlive the kill by itself.
    const flags = `--port ${this.#port} --data state --token ${ADMIN} --cron-every 1d --json`
    const dev = this.#place.start(['dev', ...flags.split(' ')], { env: { TMPDIR: this.#place.dir } })
    this.lives.push(dev)
    await served(dev)
    this.#workerd = workerdUnder(dev)
  }
}

function killUnlessGone(pid) {
  try {
    process.kill(pid, 'SIGKILL')
  } catch (error) {
    if (error.code !== 'ESRCH') throw error
  }
}

/** Below the range that the system hands out, where a connection could take it while the server is down. */
async function freePort() {
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 10_000)
    const probe = createServer().listen(port, '127.0.0.1')
    try {
      await once(probe, 'listening')
      await once(probe.close(), 'close')
      return port
    } catch (error) {
      if (error.code !== 'EADDRINUSE') throw error
    }
  }
}
