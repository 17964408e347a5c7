import { WIRE_FORMAT } from '../broadcast/format.ts'
import { PLAN_FORMAT } from '../graph/plan.ts'
import type { Abilities } from '../graph/subscription.ts'
import { OPERATOR_NAMES } from '../operators/dataflow.ts'
import { FUNCTION_NAMES } from '../operators/expression.ts'

const AGGREGATES = ['count', 'sum', 'avg', 'min', 'max', 'first', 'last', 'row_number', 'rank', 'dense_rank']

/** What this SDK can run. An app may stay installed long after the edge has learnt more. */
export const ABILITIES: Abilities = {
  plan: [PLAN_FORMAT],
  wire: [WIRE_FORMAT],
  operators: OPERATOR_NAMES,
  functions: [...FUNCTION_NAMES, ...AGGREGATES],
}
