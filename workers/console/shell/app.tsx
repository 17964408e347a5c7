import { type ReactNode, useMemo, useState } from 'react'
import { Api, ApiContext } from '../api/api.ts'
import { Deployment } from './deployment.tsx'
import { SignIn } from './sign-in.tsx'
import { useToken } from './token.ts'

export function App(): ReactNode {
  const [token, setToken] = useToken()
  const [refusal, setRefusal] = useState<Error>()
  const api = useMemo(
    () =>
      token &&
      new Api(token, (problem) => {
        setRefusal(problem)
        setToken(undefined)
      }),
    [token, setToken],
  )
  function change(next?: string): void {
    setRefusal(undefined)
    setToken(next)
  }
  if (!api) return <SignIn refusal={refusal} onSignIn={change} />
  return (
    <ApiContext value={api}>
      <Deployment onSignOut={() => change(undefined)} />
    </ApiContext>
  )
}
