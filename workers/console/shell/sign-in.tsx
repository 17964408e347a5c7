import { type ReactNode, useState } from 'react'
import { Api } from '../api/api.ts'
import { useAction } from '../api/use-action.ts'
import { Failure } from '../ui/notices.tsx'

interface Props {
  /** Why the last token was dropped. */
  refusal?: Error
  onSignIn(token: string): void
}

export function SignIn({ refusal, onSignIn }: Props): ReactNode {
  const [typed, setTyped] = useState('')
  const action = useAction()
  async function check(token: string): Promise<void> {
    if (/[^ -~]/.test(token)) throw new Error('A token has only ASCII characters.')
    await new Api(token, () => undefined).call('GET', '/channels')
    onSignIn(token)
  }
  return (
    <main className="sign-in">
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault()
          void action.run(() => check(typed.trim()))
        }}
      >
        <h1>
          <img src="/icon.svg" alt="" /> Ebbcast console
        </h1>
        <label className="field">
          <span>Admin token</span>
          <input
            type="password"
            autoComplete="current-password"
            required
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </label>
        <Failure error={action.error ?? refusal} />
        <button type="submit" className="primary" disabled={action.busy}>
          Sign in
        </button>
        <p className="muted">
          It is the deployment’s <code>EBBCAST_ADMIN_TOKEN</code>. On your own machine, <code>npm start</code>{' '}
          and <code>ebbcast dev</code> print it. This tab keeps it until you close it.
        </p>
      </form>
    </main>
  )
}
