import { Hono } from 'hono'
import { z } from 'zod'
import { checked } from '../../src/checked.ts'
import { sqlName } from '../../src/declarations.ts'
import type { DescribedJob } from '../../src/edge/catalog/jobs.ts'
import type { JobReport } from '../../src/edge/gateway/job-report.ts'
import { type JobKind, shortName } from '../../src/jobs/job.ts'
import { type AppEnv, channelOf, gatewayOf } from '../context.ts'
import { needs } from '../guard.ts'
import { jsonBody, queryString } from '../input.ts'
import { force } from '../schemas.ts'

/** Jobs, taps and triggers, which have the same routes. */
export const jobs = new Hono<AppEnv>()

const anyObject = z.custom<object>(
  (value) => typeof value === 'object' && value !== null,
  'Expected an object',
)

function describe({ name, definition }: DescribedJob): object {
  return { name: shortName(name), ...definition }
}

/** A tap or a trigger is one node, so it shows that node's figures as its own. */
function withStatus(kind: JobKind, { job, state, nodes, calls }: JobReport): object {
  const status = kind === 'jobs' ? { state, nodes } : { ...Object.values(nodes)[0], calls }
  return { ...describe(job), status }
}

for (const kind of ['jobs', 'taps', 'triggers'] as const) {
  jobs.get(`/${kind}`, needs('admin'), async (c) =>
    c.json({ [kind]: (await gatewayOf(c.env).jobs.list(channelOf(c), kind)).map(describe) }),
  )

  jobs.get(`/${kind}/:name`, needs('admin'), async (c) =>
    c.json(withStatus(kind, await gatewayOf(c.env).jobs.get(channelOf(c), kind, c.req.param('name')))),
  )

  jobs.put(`/${kind}/:name`, needs('admin'), async (c) => {
    const name = checked(sqlName, c.req.param('name'), `The ${kind.slice(0, -1)}'s name`)
    const body = await jsonBody(c, anyObject)
    const report = await gatewayOf(c.env).jobs.put(
      channelOf(c),
      kind,
      name,
      body,
      queryString(c, force).force,
    )
    return c.json({ ...withStatus(kind, report), secret: report.job.secret })
  })

  jobs.post(`/${kind}/:name/resume`, needs('admin'), async (c) =>
    c.json(withStatus(kind, await gatewayOf(c.env).jobs.resume(channelOf(c), kind, c.req.param('name')))),
  )

  jobs.delete(`/${kind}/:name`, needs('admin'), async (c) => {
    await gatewayOf(c.env).jobs.delete(channelOf(c), kind, c.req.param('name'), queryString(c, force).force)
    return c.body(null, 204)
  })
}
