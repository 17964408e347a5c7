import { ChannelApi, SERVER_FLAGS, SERVER_HELP, targetOf } from '../api.ts'
import { type Command, parse, refuseExtra } from '../command.ts'
import { durationMs, oneOf, required } from '../flags.ts'
import { print, printJson } from '../output.ts'

export const token: Command = {
  summary: 'Issue a token for one channel',
  help: `Usage: ebbcast token --channel C --scope SCOPE[,SCOPE…] [--ttl TIME]

Prints a signed token and nothing else. It needs the admin token.

  --scope SCOPES       listen (named queries), query (any SQL), publish (push events)
  --ttl TIME           How long it lasts, such as 30m, 1h or 90d (default 1d)
  --json               Print {"token", "scopes", "expiresAt"}
${SERVER_HELP}

Example:
  ebbcast token --channel markets --scope listen,query --ttl 1h`,

  async run(args) {
    const { values, positionals } = parse(args, {
      ...SERVER_FLAGS,
      scope: { type: 'string', multiple: true },
      ttl: { type: 'string', default: '1d' },
      json: { type: 'boolean' },
    })
    refuseExtra(positionals)
    const api = new ChannelApi(targetOf(values))
    const scopes = required('--scope', values.scope)
      .flatMap((list) => list.split(','))
      .map((scope) => oneOf('--scope', scope.trim(), ['listen', 'query', 'publish']))
    const ttlMs = durationMs('--ttl', values.ttl, '1s', '3660d')
    const issued = await api.call<{ token: string }>('POST', '/tokens', { scopes, ttlMs })
    if (values.json) printJson(issued)
    else print(issued.token)
  },
}
