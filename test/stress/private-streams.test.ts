import { it } from 'vitest'
import { ORGANIZATIONS } from '../../src/broadcast/format.ts'
import { expectNothingHidden } from '../access/hidden-values.ts'

it.each(ORGANIZATIONS)(
  "a channel that is %s gives no hidden value for any id, not even a job's",
  (organization) => expectNothingHidden(organization, { triesEveryId: true }),
)
