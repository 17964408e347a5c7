import { join } from 'node:path'
import { expect, it } from 'vitest'
import { ROOT, workplace } from '../cli/support.ts'

const place = workplace()

it('the spikes example runs, and its phone sees the spikes of its own sensors', async () => {
  expect(await place.launch(process.execPath, [join(ROOT, 'examples/spikes/main.ts')]).ended).toEqual({
    code: 0,
    stdout:
      'freezer: -6 °C, usually -18.2\ngarage: 24 °C, usually 9.5\nThe element found 3 spikes in 18 readings.\n',
    stderr: '',
  })
})
