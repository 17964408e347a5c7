import { Handle, type Node, type NodeProps, Position } from '@xyflow/react'
import type { ReactNode } from 'react'
import { entryOf } from './catalogue.ts'
import type { Operator } from './edits.ts'
import { exprOf } from './field.ts'
import { hueOf } from './palette.tsx'

export type OperatorNode = Node<{ operator: Operator; isOutput: boolean; isAtFault: boolean }, 'operator'>

function gist(value: unknown): string {
  if (value === undefined) return ''
  if (Array.isArray(value)) return value.map(gist).filter(Boolean).join(', ')
  if (typeof value !== 'object' || value === null) return String(value).replace(/^https?:\/\//, '')
  return exprOf(value) ?? gist(Object.values(value))
}

export function OperatorView({
  id,
  data: { operator, isOutput, isAtFault },
}: NodeProps<OperatorNode>): ReactNode {
  const { inputs, fields } = entryOf(operator.type)
  const settings = gist(operator[Object.keys(fields)[0]]).slice(0, 200)
  return (
    <div className={`operator-node ${hueOf(operator.type)} ${isAtFault ? 'at-fault' : ''}`} title={settings}>
      <Handle type="target" position={Position.Left} isConnectable={inputs !== 'none'} className={inputs} />
      <strong>{id}</strong>
      <small>
        <b>{operator.type}</b> {settings}
      </small>
      {isOutput && <mark>output</mark>}
      <Handle type="source" position={Position.Right} />
    </div>
  )
}
