import type { SessionSpec } from '../graph/plan.ts'
import type { Row, Value } from '../schema.ts'
import { compileExpr } from './expression.ts'
import { type Group, Grouping, resultOf, type SavedGroup, saveGroup, sizeOf } from './groups.ts'
import { EMPTY, type Operator } from './operator.ts'
import { rowOrder } from './order.ts'
import { Timeline } from './timeline.ts'

interface Session {
  start: number
  /** Its last event's time and the gap. An event at just that time starts another session. */
  end: number
  group: Group
}

type Saved = [start: number, end: number, group: SavedGroup][]

/** Aggregates each key's runs of events. An event that comes out of order can join two runs into one. */
export function session(spec: SessionSpec): Operator {
  const grouping = new Grouping(spec.keys, spec.calls)
  const timeOf = compileExpr(spec.time)
  const open = new Map<Value, Set<Session>>()
  /** A session is filed under the end that it had then, and filed again if that has moved. */
  const ends = new Timeline<Session[]>(() => [])
  let size = 0

  function begin(started: Session): Session {
    const { id } = started.group
    open.set(id, (open.get(id) ?? new Set<Session>()).add(started))
    ends.at(started.end).push(started)
    size += sizeOf(started.group)
    return started
  }

  function drop(ended: Session): void {
    const ofKey = open.get(ended.group.id) as Set<Session>
    ofKey.delete(ended)
    if (ofKey.size === 0) open.delete(ended.group.id)
    size -= sizeOf(ended.group)
  }

  function add(row: Row, weight: number, time: number): void {
    const end = time + spec.gapMs
    const [first, ...others] = [...(open.get(grouping.idOf(row)) ?? [])].filter(
      (each) => time < each.end && each.start < end,
    )
    const into = first ?? begin({ start: time, end, group: grouping.groupFor(row) })
    size -= sizeOf(into.group)
    for (const other of others) {
      drop(other)
      grouping.absorb(into.group, saveGroup(other.group))
    }
    into.start = Math.min(time, into.start, ...others.map((other) => other.start))
    into.end = Math.max(end, into.end, ...others.map((other) => other.end))
    grouping.addTo(into.group, row, weight)
    size += sizeOf(into.group)
  }

  function closeThrough(watermark: number): Row[] {
    const rows: Row[] = []
    for (const due of ends.takeBefore(watermark + 1).flat()) {
      if (!open.get(due.group.id)?.has(due)) continue
      if (due.end > watermark) {
        ends.at(due.end).push(due)
        continue
      }
      drop(due)
      rows.push([due.end, due.start, ...resultOf(due.group)])
    }
    return rows.sort(rowOrder([]))
  }

  return {
    step([{ rows, weights, watermark }]) {
      for (let i = 0; i < rows.length; i++) {
        const time = timeOf(rows[i]) as number | null
        if (time !== null) add(rows[i], weights ? weights[i] : 1, time)
      }
      return { rows: closeThrough(watermark ?? -Infinity), watermark }
    },
    keyframe: () => EMPTY,
    due: () => ends.earliest,
    state: {
      size: () => size,
      save: (): Saved =>
        [...open.values()].flatMap((ofKey) =>
          [...ofKey].map(({ start, end, group }): Saved[number] => [start, end, saveGroup(group)]),
        ),
      load(saved) {
        for (const [start, end, group] of saved as Saved)
          begin({ start, end, group: grouping.restore(group) })
      },
    },
  }
}
