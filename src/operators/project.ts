import type { ProjectSpec } from '../graph/plan.ts'
import type { Row } from '../schema.ts'
import { compileExpr } from './expression.ts'
import type { Operator } from './operator.ts'

export function project(spec: ProjectSpec): Operator {
  const columns = spec.columns.map(compileExpr)
  const width = columns.length
  const projectRow = (row: Row): Row => {
    const projected: Row = new Array(width)
    for (let c = 0; c < width; c++) projected[c] = columns[c](row)
    return projected
  }
  return {
    step: ([{ rows, weights, watermark }]) => ({ rows: rows.map(projectRow), weights, watermark }),
  }
}
