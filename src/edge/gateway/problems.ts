import { Problem, type ProblemCode } from '../../problem.ts'

export function isProblem(error: unknown, ...codes: ProblemCode[]): error is Problem {
  return error instanceof Problem && codes.includes(error.code)
}
