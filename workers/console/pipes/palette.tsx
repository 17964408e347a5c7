import type { ReactNode } from 'react'
import { CATALOGUE, entryOf, GROUPS } from './catalogue.ts'

export const DRAGGED_TYPE = 'application/x-ebbcast-operator'

/** The class that gives an operator its group's colour. */
export function hueOf(type: string): string {
  return `hue-${GROUPS.indexOf(entryOf(type).group)}`
}

export function Palette({ onAdd }: { onAdd(type: string): void }): ReactNode {
  return (
    <aside className="palette" aria-label="Operators">
      {GROUPS.map((group) => (
        <section key={group}>
          <h2>{group}</h2>
          {[...CATALOGUE]
            .filter(([, entry]) => entry.group === group)
            .map(([type, { summary }]) => (
              <button
                key={type}
                type="button"
                className={hueOf(type)}
                title={summary}
                draggable
                onDragStart={(event) => event.dataTransfer.setData(DRAGGED_TYPE, type)}
                onClick={() => onAdd(type)}
              >
                {type}
              </button>
            ))}
        </section>
      ))}
    </aside>
  )
}
