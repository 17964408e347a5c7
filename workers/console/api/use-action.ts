import { useState } from 'react'

export interface Action {
  busy: boolean
  error?: Error
  run(work: () => Promise<unknown>): Promise<void>
  dismiss(): void
}

/** Something that the user set going: whether it is under way, and how it last failed. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false })
  return {
    ...state,
    async run(work) {
      setState({ busy: true })
      try {
        await work()
        setState({ busy: false })
      } catch (error) {
        setState({ busy: false, error: error as Error })
      }
    },
    dismiss: () => setState(({ busy }) => ({ busy })),
  }
}
