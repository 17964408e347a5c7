import { type Graph, nodeOf, type PlanNode, spine, upstream, windowingOf } from '../../graph/plan.ts'
import { LIMITS } from '../../limits.ts'
import { concatenate, consolidate } from '../../operators/bag.ts'
import { type Apply, createOperator, type Flows, type Operators, runStep } from '../../operators/dataflow.ts'
import type { Batch } from '../../operators/operator.ts'
import { newestClosedEnd } from '../../operators/panes.ts'
import { Problem } from '../../problem.ts'
import { drivingStream, type Progress, type Sources, watermarkOf } from './sources.ts'

/**
 * The one way to bring operators up to the present: make new ones, and feed them keyframes. It serves
 * a new query, an evicted object, a late joiner and a cut that moves. Running operators are only read.
 */
export class Replay {
  readonly #graph: Graph
  readonly #running: Operators
  readonly #sources: Sources
  readonly #at: Progress
  readonly #apply: Apply | undefined
  /** The windowed nodes that reach back past what their stream still had, and the time that it had all from. */
  readonly cutShort = new Map<number, number>()

  constructor(graph: Graph, running: Operators, sources: Sources, at: Progress, apply?: Apply) {
    this.#graph = graph
    this.#running = running
    this.#sources = sources
    this.#at = at
    this.#apply = apply
  }

  /** Operators for `targets` that have seen every retained event, and for each the time that it counts from. */
  async fromOldest(targets: number[]): Promise<{ operators: Operators; since: Map<number, number> }> {
    const nodes = upstream(
      this.#graph,
      targets,
      (id) => this.#knows(id) && nodeOf(this.#graph, id).kind === 'table',
    )
    const operators = this.#create(nodes, () => undefined)
    const sinceByScan = new Map<number, number>()
    runStep(nodes, operators, await this.#opening(nodes, targets), this.#apply)
    for (const scan of this.#eventScans(nodes, targets)) {
      for await (const batch of this.#sources.history(scan, this.#at)) {
        if (!sinceByScan.has(scan.id)) sinceByScan.set(scan.id, batch.since ?? this.#at.time)
        runStep(nodes, operators, new Map([[scan.id, batch]]), this.#apply)
      }
    }
    const since = targets.map(
      (id) => [id, sinceByScan.get(spine(this.#graph, id)[0].id) ?? this.#at.time] as const,
    )
    return { operators, since: new Map(since) }
  }

  /** Operators for `targets`, whose state is a function of their inputs' keyframes. */
  fromKeyframes(targets: number[]): Promise<Operators> {
    return this.#recent(targets, [], () => undefined)
  }

  /** The keyframe of each node in a cut. `windows` are the windowed nodes after the cut, which need its past. */
  async keyframe(cut: number[], windows: PlanNode[]): Promise<Flows> {
    const parts = new Map(cut.map((id): [number, Batch[]] => [id, []]))
    let rows = 0
    await this.#recent(cut, windows, (flows) => {
      for (const [id, batches] of parts) {
        const batch = flows.get(id)
        if (batch) batches.push(batch)
        rows += batch?.rows.length ?? 0
      }
      if (rows > LIMITS.stepRows) throw keyframeTooLarge()
    })
    const whole = (batches: Batch[]): Batch => ({
      ...consolidate(concatenate(batches)),
      watermark: batches.at(-1)?.watermark,
    })
    return new Map([...parts].map(([id, batches]) => [id, whole(batches)]))
  }

  async #recent(targets: number[], later: PlanNode[], onStep: (flows: Flows) => void): Promise<Operators> {
    const nodes = upstream(this.#graph, targets, (id) => this.#knows(id))
    const watermarkAt = (node: PlanNode): number => watermarkOf(this.#at, drivingStream(this.#graph, node))
    const operators = this.#create(nodes, (node) => windowingOf(node) && watermarkAt(node))
    onStep(runStep(nodes, operators, await this.#opening(nodes, targets), this.#apply))

    const starts = new Map<PlanNode, [id: number, start: number][]>()
    for (const node of [...nodes, ...later]) {
      const window = windowingOf(node)
      if (!window) continue
      const [scan] = spine(this.#graph, node.id)
      const start = newestClosedEnd(window, watermarkAt(node)) - window.sizeMs
      starts.set(scan, [...(starts.get(scan) ?? []), [node.id, start]])
    }
    for (const [scan, windows] of starts) {
      const fromTime = windows.reduce((least, [, start]) => Math.min(least, start), Infinity)
      for await (const { since, ...batch } of this.#sources.history(scan, this.#at, fromTime)) {
        for (const [id, start] of windows) if (since !== null && since > start) this.cutShort.set(id, since)
        onStep(runStep(nodes, operators, new Map([[scan.id, batch]]), this.#apply))
      }
    }
    return operators
  }

  #knows(id: number): boolean {
    return this.#running.get(id)?.keyframe !== undefined
  }

  #create(nodes: PlanNode[], openAt: (node: PlanNode) => number | undefined): Operators {
    const operators: Operators = new Map()
    for (const node of nodes) {
      const operator = createOperator(node, { openAt: openAt(node), maxStepRows: LIMITS.stepRows })
      if (operator) operators.set(node.id, operator)
    }
    return operators
  }

  /** What the tables, and the running operators just before `nodes`, hold now. */
  async #opening(nodes: PlanNode[], targets: number[]): Promise<Flows> {
    const inside = new Set(nodes.map((node) => node.id))
    const flows: Flows = new Map()
    for (const id of new Set([...targets, ...nodes.flatMap((node) => node.inputs)])) {
      const node = nodeOf(this.#graph, id)
      if (!inside.has(id)) flows.set(id, this.#running.get(id)?.keyframe?.() as Batch)
      else if (node.inputs.length === 0 && node.kind === 'table')
        flows.set(id, await this.#sources.contents(node, this.#at))
    }
    return flows
  }

  /** The streams that feed side tables come first, so that the driving events meet those tables complete. */
  #eventScans(nodes: PlanNode[], targets: number[]): PlanNode[] {
    const driving = new Set(targets.map((id) => spine(this.#graph, id)[0]))
    const scans = nodes.filter((node) => node.spec.op === 'scan' && node.kind === 'events')
    return [...scans.filter((scan) => !driving.has(scan)), ...scans.filter((scan) => driving.has(scan))]
  }
}

export function keyframeTooLarge(): Problem {
  return new Problem(
    'limit-exceeded',
    `A phone would need more than ${LIMITS.keyframeBytes} bytes or ${LIMITS.stepRows} rows to start this query. ` +
      'Filter or aggregate it further, or shorten its window.',
  )
}
