import { once } from 'node:events'
import { createServer } from 'node:net'
import { expect, it, onTestFinished } from 'vitest'
import { ChannelApi } from '../../src/cli/api.ts'
import { ROOT, served, until, workplace } from '../cli/support.ts'
import { descendantsOf, survivorsOf, workerdUnder } from '../support/processes.ts'

const place = workplace()
const NPM = ['--prefix', ROOT, 'run', '-s', '--ignore-scripts', 'ebbcast', '--']

async function startDev(data, { throughNpm = false } = {}) {
  const args = ['dev', '--data', data, '--port', '0', '--cron-every', '300ms', '--json']
  const options = { env: { TMPDIR: place.dir } }
  const dev = throughNpm ? place.launch('npm', [...NPM, ...args], options) : place.start(args, options)
  const server = await served(dev)
  return { dev, server, api: new ChannelApi({ ...server, channel: 'kept' }) }
}

async function createNumbers(api) {
  await api.call('PUT', '', { placement: 'server-ops', periodMs: 50 })
  await api.call('PUT', '/streams/ns', { columns: { n: 'number' } })
  await api.call('POST', '/streams/ns/events', [{ n: 10 }, { n: 20 }])
}

const watch = ({ env }, sql) => place.start(['watch', sql, '--channel', 'kept', '--json'], { env })

it('dev takes workerd with it however it ends, and starts again on the same folder with its token and its events', async () => {
  let { dev, server, api } = await startDev('ended')
  const { token } = server
  await createNumbers(api)
  async function stop(signal) {
    const processes = [workerdUnder(dev), ...descendantsOf(dev.child.pid)]
    dev.child.kill(signal)
    await until(() => expect(survivorsOf(processes)).toEqual([]))
    return dev.ended
  }
  await stop('SIGKILL')
  expect(await watch(server, 'totals').ended).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(`${server.url} cannot be reached`),
  })

  // These signals reach npm alone.
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    ;({ dev, server } = await startDev('ended', { throughNpm: true }))
    expect(server.token).toBe(token)
    const watching = watch(server, 'SELECT sum(n) AS total FROM ns')
    await until(() => expect(watching.lines()).toContainEqual({ op: 'insert', row: { total: 30 } }))
    await watching.stop()
    await stop(signal)
  }

  ;({ dev } = await startDev('ended'))
  expect(await stop('SIGINT')).toMatchObject({ code: 0, stderr: '' })
})

it('dev says when workerd has died, and goes on at the same address, with its cron', async () => {
  const { dev, server, api } = await startDev('restarted')
  await createNumbers(api)
  const watching = watch(server, 'SELECT n FROM ns WHERE n > 15')
  await until(() => expect(watching.lines()).toContainEqual({ op: 'ready' }))

  process.kill(workerdUnder(dev).pid, 'SIGKILL')
  await until(() => expect(dev.stderr).toContain('running again'))
  await api.call('PATCH', '', { placement: 'client-ops' })
  await until(() => expect(watching.lines().at(-1)).toMatchObject({ op: 'plan', edge: 0 }))
  await watching.stop()
  expect((await dev.stop()).stderr.split('\n')).toEqual([
    'workerd has died, and is being started again. What it had acknowledged is kept.',
    `workerd is running again at ${server.url}.`,
    '',
  ])
})

it('dev ends with the reason when workerd cannot be started again', async () => {
  const { dev, server } = await startDev('lost')
  const workerd = workerdUnder(dev)
  const squatter = createServer((socket) => socket.destroy())
  onTestFinished(() => void squatter.close())

  // It is held still, so that it cannot get the port back first.
  dev.child.kill('SIGSTOP')
  try {
    process.kill(workerd.pid, 'SIGKILL')
    await until(() => once(squatter.listen(new URL(server.url).port, '127.0.0.1'), 'listening'))
  } finally {
    dev.child.kill('SIGCONT')
  }
  expect(await dev.ended).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/workerd could not be started again\. Its port has been taken\.\n$/),
  })
})
