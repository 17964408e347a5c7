import type { Clock } from './platform.ts'

/** The real one, for whoever hosts the objects' logic to pass in. */
export const clock: Clock = {
  now: () => Date.now(),
  within(ms, work) {
    let timer: ReturnType<typeof setTimeout>
    const elapsed = new Promise((resolve) => {
      timer = setTimeout(resolve, Math.max(0, ms))
    })
    return Promise.race([work, elapsed])
      .then(() => undefined)
      .finally(() => clearTimeout(timer))
  },
}
