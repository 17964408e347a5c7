import { useEffect, useState } from 'react'
import { onHashChange } from '../ui/route.ts'
import { recall, remember } from '../ui/stored.ts'

/** Takes `token=…` from the end of the fragment, which no server sees, and out of the address bar. */
function takeFromAddress(): string | undefined {
  const [, route = '', given] = /^#(?:(.*)\?)?token=(.*)$/.exec(location.hash) ?? []
  if (given === undefined) return undefined
  history.replaceState(null, '', location.pathname + (route && `#${route}`))
  try {
    return decodeURIComponent(given)
  } catch {
    return given
  }
}

/** The admin token, kept for as long as the tab is. */
export function useToken(): [string | undefined, (token?: string) => void] {
  const [token, setToken] = useState(() => takeFromAddress() || recall<string>('sessionStorage', 'token'))
  useEffect(() => remember('sessionStorage', 'token', token), [token])
  useEffect(
    () =>
      onHashChange(() => {
        const given = takeFromAddress()
        if (given) setToken(given)
      }),
    [],
  )
  return [token, setToken]
}
