import { defineElement } from 'ebbcast/element'

const READING = { at: 'timestamp', sensor: 'text', celsius: 'number' } as const

/** Learns each sensor's usual reading, and reports those that are far from it. */
export const spike = defineElement({
  name: 'spike',
  inputs: { readings: { columns: READING, time: 'at' } },
  outputs: { spikes: { columns: { ...READING, usual: 'number' }, time: 'at', keepsTime: true } },
  args: { degrees: { type: 'number' }, weight: { type: 'number', default: 0.25 } },

  init: () => ({ usual: new Map<string, number>() }),

  process({ event }, { args, state, emit }) {
    const { sensor, celsius } = event
    if (sensor === null || celsius === null) return
    const usual = state.usual.get(sensor) ?? celsius
    // A spike is kept out of the average, so that the return to normal is not a second one.
    if (Math.abs(celsius - usual) > args.degrees) emit('spikes', { ...event, usual })
    else state.usual.set(sensor, usual + args.weight * (celsius - usual))
  },
})
