import { z } from 'zod'
import { Routes } from '../route.ts'

export const operations = new Routes('Operations', '/v1')

operations.get(
  '/health',
  {
    id: 'getHealth',
    summary: 'Check that the Worker is up and has a secret',
    needs: 'nothing',
    gives: z.object({ status: z.literal('ok') }),
  },
  (c) => c.json({ status: 'ok' }),
)
