import { Problem } from '../problem.ts'
import { didYouMean } from '../suggest.ts'
import { type Command, UsageError } from './command.ts'
import { dev } from './commands/dev.ts'
import { explainPlan } from './commands/explain.ts'
import { pipe } from './commands/pipe.ts'
import { plan } from './commands/plan.ts'
import { push } from './commands/push.ts'
import { query } from './commands/query.ts'
import { token } from './commands/token.ts'
import { types } from './commands/types.ts'
import { watch } from './commands/watch.ts'
import { explain, print, warn } from './output.ts'
import { endQuietlyOnClosedPipe } from './stop.ts'

const COMMANDS = new Map<string, Command>(
  Object.entries({ dev, push, watch, query, pipe, explain: explainPlan, plan, token, types }),
)

const HELP = `Usage: ebbcast COMMAND [options]

Live SQL for phones, from the edge.

${[...COMMANDS].map(([name, { summary }]) => `  ${name.padEnd(9)}${summary}`).join('\n')}

"ebbcast COMMAND --help" has a command's options and an example.
In a checkout, write "npm run -s ebbcast --" for "ebbcast".`

const asksForHelp = (arg: string): boolean => arg === '--help' || arg === '-h'

async function main([name, ...args]: string[]): Promise<void> {
  if (name === undefined) throw new UsageError(`Name a command.\n\n${HELP}`)
  if (name === 'help' && args.length > 0) return main([args[0], '--help'])
  if (name === 'help' || asksForHelp(name)) return print(HELP)
  const command = COMMANDS.get(name)
  if (!command) {
    throw new UsageError(`There is no command "${name}".${didYouMean(name, COMMANDS.keys())}\n\n${HELP}`)
  }
  if (args.some(asksForHelp)) return print(command.help)
  try {
    await command.run(args)
  } catch (error) {
    if (error instanceof UsageError) error.message += `\nSee "ebbcast ${name} --help".`
    throw error
  }
}

// npm runs a script in the package's folder. Other scripts pass INIT_CWD on to children that did not move.
const { INIT_CWD, npm_lifecycle_event } = process.env
if (INIT_CWD && npm_lifecycle_event === 'ebbcast') process.chdir(INIT_CWD)

endQuietlyOnClosedPipe()
try {
  await main(process.argv.slice(2))
} catch (error) {
  if (!(error instanceof Problem || error instanceof UsageError)) throw error
  warn(explain(error))
  process.exitCode = error instanceof UsageError ? 2 : 1
}
