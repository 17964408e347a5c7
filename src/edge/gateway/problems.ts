export { isProblem } from '../../problem.ts'
