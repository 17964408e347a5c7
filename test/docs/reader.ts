import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../cli/support.ts'
import { DRY_RUN, SERVING } from '../package/support.ts'

/** A page's fenced blocks, in order. */
export function blocksOf(page) {
  const fences = readFileSync(join(ROOT, page), 'utf8').matchAll(/^ *```(\w*)\n(.*?)^ *```$/gms)
  return [...fences].map(([, language, text]) => ({ language, text }))
}

function commandsOf(text) {
  const lines = text.replaceAll('\\\n', ' ').replaceAll('|\n', '| ').split('\n')
  return lines.map((line) => line.replace(/(^|\s+)# .*/, '').trim()).filter(Boolean)
}

/** Someone who types a page into a terminal, starting in a clone. Every departure from the page is in `type`. */
export class Reader {
  env = {}
  /** The last command, whose output a `text` block shows. */
  #last

  constructor(machine) {
    this.machine = machine
    this.cwd = machine.clone
  }

  /** A block of commands is typed, a file that names itself is saved, and output is waited for. */
  async follow({ language, text }) {
    const file = /^\/\/ ([\w.]+)\n/.exec(text)?.[1]
    if (language === 'sh') for (const command of commandsOf(text)) await this.type(command)
    else if (language === 'text')
      for (const line of text.trim().split('\n')) await this.#last.says(loosely(line))
    else if (file) writeFileSync(join(this.cwd, file), text)
    else throw new Error(`Nothing runs this block:\n${text}`)
  }

  async type(command) {
    const inClone = this.cwd === this.machine.clone
    // The suite is CI's own first step, so one file of it will do.
    if (command === 'npm test') return this.run('npm test -- test/cli/init.test.ts')
    if (command === 'npm start' && inClone) return this.run('npm start -- --once --port 0')
    if (command === 'npm start') {
      this.env.EBBCAST_URL = (await this.start('npm start -- --port 0').says(SERVING))[1]
      return
    }
    // These would need an account.
    if (command === 'npm run deploy') return this.start('npm run deploy -- --dry-run').says(DRY_RUN)
    if (command === 'npm run secret') return this.run('npm run secret -- --help')
    if (command === 'npx wrangler login') return this.run('npx wrangler login --help')
    if (command.startsWith('export EBBCAST_URL=')) return
    if (/deploy|secret|wrangler|https:/.test(command))
      throw new Error(`This might reach Cloudflare: ${command}`)

    if (/ebbcast watch |^node app/.test(command)) return this.start(command).says(/\S/)
    if (command.startsWith('cd ')) this.cwd = (await this.run(`${command}; pwd`)).trim()
    else if (command.startsWith('export ')) {
      const [, name, value] = /^export (\w+)=(.*)/.exec(command)
      this.env[name] = (await this.run(`value=${value}; echo "$value"`)).trim()
    } else await this.run(command)
  }

  start(command) {
    // Were the package missing, npx would otherwise fetch whatever has its name.
    this.#last = this.machine.start(command, this.cwd, { ...this.env, npm_config_yes: 'false' })
    return this.#last
  }

  async run(command) {
    const running = this.start(command)
    if ((await running.ended) !== 0) throw new Error(`${command} failed:\n${running.output}`)
    return running.stdout
  }
}

/** A line of output, however its columns are padded. */
function loosely(line) {
  return new RegExp(line.trim().split(/ +/).map(RegExp.escape).join(' +'))
}
