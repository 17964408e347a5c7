import { useReactFlow } from '@xyflow/react'
import { useEffect } from 'react'

export const FIT = { padding: '16px', maxZoom: 1.1 } as const

/** Inside a React Flow, brings these nodes into view, and again whenever they are other nodes. */
export function Fit({ ids }: { ids: string[] }): null {
  const { fitView } = useReactFlow()
  const listed = ids.join()
  useEffect(() => {
    void fitView({ ...FIT, nodes: listed.split(',').map((id) => ({ id })) })
  }, [fitView, listed])
  return null
}
