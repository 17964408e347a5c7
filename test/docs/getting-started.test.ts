import { expect, it } from 'vitest'
import { usersMachine } from '../package/support.ts'
import { blocksOf, Reader } from './reader.ts'

const machine = usersMachine()

it('the getting-started page works as written and prints what it shows, up to a dry run of the deploy', async () => {
  const blocks = blocksOf('docs/getting-started.md')
  expect(blocks.map(({ language }) => language)).toEqual(expect.arrayContaining(['sh', 'ts', 'js', 'text']))
  const reader = new Reader(machine)
  for (const block of blocks) await reader.follow(block)
  await reader.run('npm run typecheck')
})
