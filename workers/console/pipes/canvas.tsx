import {
  Background,
  Controls,
  type Edge,
  type OnNodesChange,
  ReactFlow,
  useReactFlow,
  type XYPosition,
} from '@xyflow/react'
import { type DragEvent, type ReactNode, useMemo, useState } from 'react'
import { CATALOGUE } from './catalogue.ts'
import { connected, disconnected, removed, sourcesFor, wiresOf } from './edits.ts'
import { type OperatorNode, OperatorView } from './node.tsx'
import { DRAGGED_TYPE } from './palette.tsx'
import { NODE, READABLE } from './places.ts'
import type { Editing } from './use-draft.ts'

const NODE_TYPES = { operator: OperatorView }
const DELETE_KEYS = ['Delete', 'Backspace']

interface Props {
  draft: Editing
  selected?: string
  atFault?: string
  onSelect(id?: string): void
  onDrop(type: string, at: XYPosition): void
}

export function Canvas({
  draft: { pipe, places, change },
  selected,
  atFault,
  onSelect,
  onDrop,
}: Props): ReactNode {
  const { screenToFlowPosition } = useReactFlow()
  const [selectedWire, setSelectedWire] = useState<string>()
  const [fitsAtFirst] = useState(places.length > 0)

  const nodes = useMemo(() => {
    const positions = new Map(places)
    return Object.entries(pipe.operators).map(
      ([id, operator]): OperatorNode => ({
        id,
        type: 'operator',
        position: positions.get(id) ?? { x: 0, y: 0 },
        ...NODE,
        measured: NODE,
        selected: id === selected,
        ariaLabel: `${id}, a ${operator.type}`,
        data: { operator, isOutput: id === pipe.output, isAtFault: id === atFault },
      }),
    )
  }, [pipe, places, selected, atFault])
  const edges = useMemo(
    () =>
      wiresOf(pipe).map(({ source, target, isValue }): Edge => {
        const id = `${source}>${target}`
        const ofValue = isValue && {
          className: 'value',
          selectable: false,
          focusable: false,
          deletable: false,
        }
        return { id, source, target, selected: id === selectedWire, ...ofValue }
      }),
    [pipe, selectedWire],
  )

  const onNodesChange: OnNodesChange<OperatorNode> = (changes) => {
    for (const { id, position } of changes.getByType('position')) {
      if (position) change((now) => ({ places: [...new Map(now.places).set(id, position)] }), `move ${id}`)
    }
    const selections = changes.getByType('select')
    if (selections.length > 0) onSelect(selections.find((each) => each.selected)?.id)
  }
  function drop(event: DragEvent): void {
    event.preventDefault()
    const type = event.dataTransfer.getData(DRAGGED_TYPE)
    const { x, y } = screenToFlowPosition({ x: event.clientX, y: event.clientY })
    if (CATALOGUE.has(type)) onDrop(type, { x: x - NODE.width / 2, y: y - NODE.height / 2 })
  }

  return (
    <ReactFlow
      aria-label="Pipe canvas"
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      fitView={fitsAtFirst}
      fitViewOptions={READABLE}
      minZoom={0.1}
      connectionRadius={40}
      deleteKeyCode={DELETE_KEYS}
      selectionKeyCode={null}
      multiSelectionKeyCode={null}
      onNodesChange={onNodesChange}
      onEdgesChange={(changes) => {
        const selections = changes.getByType('select')
        if (selections.length > 0) setSelectedWire(selections.find((each) => each.selected)?.id)
      }}
      isValidConnection={({ source, target }) => sourcesFor(pipe, target).includes(source)}
      onConnect={({ source, target }) => change((now) => ({ pipe: connected(now.pipe, source, target) }))}
      onDelete={(gone) =>
        change((now) => {
          const without = gone.nodes.reduce((each, { id }) => removed(each, id), now.pipe)
          return {
            pipe: gone.edges.reduce(
              (each, { source, target }) => disconnected(each, source, target),
              without,
            ),
          }
        })
      }
      onDragOver={(event) => event.preventDefault()}
      onDrop={drop}
    >
      <Background />
      <Controls showInteractive={false} position="top-right" orientation="horizontal" />
      {nodes.length === 0 && (
        <p className="canvas-hint">
          Drag an operator here, or click it. Most pipes start with a <b>fetch</b>.<br />
          Or import a Yahoo! Pipes export or an OPML file.
        </p>
      )}
    </ReactFlow>
  )
}
