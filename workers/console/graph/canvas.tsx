import { Controls, Handle, type NodeProps, Position, ReactFlow } from '@xyflow/react'
import { Database, Smartphone } from 'lucide-react'
import { type ReactNode, useMemo } from 'react'
import type { PlannedOperator, PlannedQuery } from '../../../src/edge/planner/report.ts'
import { Fit } from '../ui/fit.tsx'
import { type AreaNode, type BoxNode, flowOf } from './flow.ts'
import { layOut } from './layout.ts'
import { pictureOf } from './picture.ts'

function BoxView({ data: { box } }: NodeProps<BoxNode>): ReactNode {
  const { kind, side, title, note, queries } = box
  return (
    <div className={`box ${kind} ${side}`} title={title}>
      <Handle type="target" position={Position.Top} isConnectable={false} />
      <strong>
        {kind === 'source' && (side === 'edge' ? <Database /> : <Smartphone />)}
        <span>{title}</span>
      </strong>
      {note && <small>{note}</small>}
      {queries.length > 1 && <mark title={`Shared by ${queries.length} queries`}>×{queries.length}</mark>}
      <Handle type="source" position={Position.Bottom} isConnectable={false} />
    </div>
  )
}

const NODE_TYPES = { box: BoxView, area: ({ data }: NodeProps<AreaNode>) => <span>{data.label}</span> }

interface Props {
  queries: PlannedQuery[]
  operators: PlannedOperator[]
  focus?: PlannedQuery
  onFocus(query?: number): void
}

export function Canvas({ queries, operators, focus, onFocus }: Props): ReactNode {
  const boxes = useMemo(() => pictureOf(queries, operators), [queries, operators])
  const layout = useMemo(() => layOut(boxes), [boxes])
  const { nodes, edges } = useMemo(() => flowOf(boxes, layout, focus?.id), [boxes, layout, focus?.id])
  const focused = focus && [
    `prefix-${focus.prefix}`,
    ...boxes.filter((box) => box.queries.includes(focus.id)).map(({ key }) => key),
  ]
  return (
    <ReactFlow
      aria-label="Operator graph"
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      minZoom={0.1}
      nodesDraggable={false}
      nodesFocusable={false}
      edgesFocusable={false}
      elementsSelectable={false}
      zoomOnScroll={false}
      preventScrolling={false}
      onNodeClick={(_, node) => onFocus(node.type === 'box' ? node.data.box.queries[0] : undefined)}
      onPaneClick={() => onFocus(undefined)}
    >
      <Fit ids={focused ?? nodes.map(({ id }) => id)} />
      <Controls showInteractive={false} />
    </ReactFlow>
  )
}
