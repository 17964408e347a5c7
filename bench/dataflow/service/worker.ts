import { serveElements } from '../../../workers/service.ts'
import { elements } from '../elements.ts'

export default serveElements(elements)
