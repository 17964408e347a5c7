import { FileUp, Redo2, Save, Trash2, Undo2, WandSparkles } from 'lucide-react'
import { type ReactNode, useRef } from 'react'
import { Badge, IconButton, SHORTCUT } from '../ui/parts.tsx'
import { linkTo } from '../ui/route.ts'
import type { Editing } from './use-draft.ts'

interface Props {
  channel: string
  /** Absent for a pipe that has never been saved. */
  name?: string
  draft: Editing
  onTidy(): void
  onImport(file: File): void
  onDiscard(): void
  onDelete(): void
  onSave(): void
}

export function Toolbar({
  channel,
  name,
  draft,
  onTidy,
  onImport,
  onDiscard,
  onDelete,
  onSave,
}: Props): ReactNode {
  const picker = useRef<HTMLInputElement>(null)
  return (
    <header className="bar">
      <h1>
        <a href={linkTo(channel, 'pipes')}>Pipes</a> / {name ?? 'New pipe'}
      </h1>
      <span role="status">
        {draft.isChanged ? <Badge tone="warn">Unsaved</Badge> : name && <Badge tone="good">Saved</Badge>}
      </span>
      <span className="grow">
        {draft.isChanged && (
          <button type="button" className="link" onClick={onDiscard}>
            Discard
          </button>
        )}
      </span>
      <span className="row">
        <IconButton icon={Undo2} label="Undo" disabled={!draft.undo} onClick={draft.undo} />
        <IconButton icon={Redo2} label="Redo" disabled={!draft.redo} onClick={draft.redo} />
        <IconButton icon={WandSparkles} label="Tidy the layout" onClick={onTidy} />
        {name && <IconButton icon={Trash2} label="Delete the pipe" onClick={onDelete} />}
        <button
          type="button"
          title="A Yahoo! Pipes export, an OPML file or a pipe’s JSON"
          onClick={() => picker.current?.click()}
        >
          <FileUp /> Import
        </button>
        <input
          ref={picker}
          type="file"
          hidden
          onChange={({ target }) => {
            if (target.files?.[0]) onImport(target.files[0])
            target.value = ''
          }}
        />
        <button type="button" className="primary" title={`${SHORTCUT}S`} onClick={onSave}>
          <Save /> Save
        </button>
      </span>
    </header>
  )
}
