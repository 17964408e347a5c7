import { encodeSegment } from '../../broadcast/encode.ts'
import { type Cut, sameCut } from '../../graph/cuts.ts'
import { upstream } from '../../graph/plan.ts'
import type { Operators } from '../../operators/dataflow.ts'
import { EMPTY, type Operator } from '../../operators/operator.ts'
import { Problem, type ProblemBody } from '../../problem.ts'
import type { Peers } from '../peers.ts'
import { Lane, type Platform } from '../platform.ts'
import { Store } from '../store.ts'
import { ending, intoSteps, leftTheAir, type Payload, payloadsOf } from './air.ts'
import { Checkpoints } from './checkpoints.ts'
import { Engine, type Failures } from './engine.ts'
import { Keyframes } from './keyframes.ts'
import * as meters from './meters.ts'
import { Outbox, type Step } from './outbox.ts'
import type { PrefixPlan, PrefixQuery } from './plan.ts'
import type { Progress } from './sources.ts'

const MIGRATIONS = [[]]

const STEPS_PER_CALL = 8

/** All that changes from step to step, stored as one record. */
interface Head extends Progress {
  step: number
  /** By segment id, the last step that had that segment. */
  lastSteps: Record<number, number>
  /** By query id. A failed query stays stopped until the plan drops it. */
  failed: Record<number, ProblemBody>
  /** By node id, the time from which a checkpointed operator counts. */
  since: Record<number, number>
  meters: meters.Meters
}

export interface Production {
  planVersion: number
  steps: Step[]
  /** Whether another call would give more at once. */
  behind: boolean
  /** By stream id: how far it has been read, and the watermark at which a window or now() is due. */
  cursors: Record<number, number>
  awaited: Record<number, number>
  dueAt: number | null
}

export interface Measurement {
  rates: Record<number, meters.Rate>
  failed: Record<number, ProblemBody>
}

/** One shared prefix and the edge's side of the queries that share it. It advances in atomic steps. */
export class Prefix {
  readonly #platform: Platform
  readonly #peers: Pick<Peers, 'stream'>
  readonly #store: Store
  readonly #outbox: Outbox
  readonly #lane = new Lane()
  readonly #keyframes = new Keyframes()
  #checkpoints!: Checkpoints
  #plan: PrefixPlan | undefined
  #head!: Head
  #engine: Engine | undefined

  constructor(platform: Platform, peers: Pick<Peers, 'stream'>) {
    this.#platform = platform
    this.#peers = peers
    this.#store = new Store(platform.db, MIGRATIONS)
    this.#outbox = new Outbox(this.#store)
    this.#load()
  }

  /** Switches to a plan, at a step of its own that tells phones of moved cuts and ended queries. */
  install(plan: PrefixPlan, tick: number): Promise<void> {
    return this.#exclusively(async () => {
      if (plan.version <= (this.#plan?.version ?? 0)) return
      const head = this.#head
      const before = new Map(this.#live().map((query) => [query.id, query.cut]))
      head.failed = only(head.failed, new Set(plan.queries.map((query) => query.id)))
      head.time ||= this.#platform.now()
      this.#plan = plan
      const engine = this.#build(this.#engine?.operators)
      await this.#attach(engine)
      const { failures, newborn, since } = await engine.start(head, this.#checkpoints)
      Object.assign(head.since, Object.fromEntries(since))

      const marks = this.#stop(engine, failures)
      for (const query of this.#live()) {
        const was = before.get(query.id)
        if (was && query.cut && !sameCut(was, query.cut))
          marks.push(await this.#move(engine, query, query.cut))
      }
      const onAir = new Set(plan.queries.filter((query) => query.cut).map((query) => query.id))
      for (const [id, cut] of before) if (cut && !onAir.has(id)) marks.push(ending(id, leftTheAir()))

      const steps = intoSteps(marks)
      this.#engine = this.#build(engine.operators)
      const { graph, operators } = this.#engine
      head.meters = meters.metersFor(graph, head.meters, {
        tick,
        step: head.step + steps.length,
        progress: head,
      })
      head.since = only(head.since, graph)
      head.lastSteps = only(head.lastSteps, new Set([...graph.keys(), ...before.keys(), ...onAir]))
      this.#commit(steps, () => {
        this.#store.putRecord('plan', plan)
        this.#checkpoints.keepOnly((id) => graph.has(id))
        for (const id of newborn)
          if (graph.has(id)) this.#checkpoints.snapshot(id, operators.get(id) as Operator)
      })
      await this.#detachUnused()
    })
  }

  /** Takes in new input, and gives every step after `acknowledged`. */
  produce(acknowledged: number): Promise<Production> {
    return this.#exclusively(async () => {
      const planVersion = this.#installed().version
      this.#outbox.acknowledge(acknowledged)
      const behind = await this.#catchUp()
      await this.#detachUnused()
      const engine = await this.#running()
      const { steps, more } = this.#outbox.pending()
      const { positions } = this.#head
      return {
        planVersion,
        steps,
        behind: behind || more,
        cursors: Object.fromEntries([...engine.sources.spans.keys()].map((id) => [id, positions[id].cursor])),
        awaited: engine.awaited(this.#head),
        dueAt: engine.clockDueAt(this.#head),
      }
    })
  }

  /** The segment that starts a query on a phone. It shows everything acknowledged before the call. */
  keyframe(id: number): Promise<Uint8Array> {
    return this.#keyframes.together(id, async (begin) => {
      const answer = await this.#exclusively(() => {
        begin()
        return this.#keyframe(id)
      })
      if (answer instanceof Problem) throw answer
      return answer
    })
  }

  /** What it would cost to move each query to another cut, in bytes, or null where it cannot be done. */
  keyframeBytes(moves: { query: number; cut: Cut }[]): Promise<(number | null)[]> {
    return this.#exclusively(async () => {
      const engine = await this.#running()
      const sizes: (number | null)[] = []
      for (const move of moves) {
        const query = engine.queries.find(({ id, cut }) => id === move.query && cut)
        const payload = query && (await engine.keyframe(query, move.cut, this.#head, {}).catch(refusal))
        sizes.push(payload instanceof Uint8Array ? payload.length : null)
      }
      return sizes
    })
  }

  measure(tick: number): Promise<Measurement> {
    return this.#exclusively(async () => {
      if (!this.#plan) return { rates: {}, failed: {} }
      const head = this.#head
      const before = JSON.stringify(head.meters)
      const rates = meters.read(this.#build().graph, head.meters, { tick, step: head.step, progress: head })
      if (JSON.stringify(head.meters) !== before) this.#store.putRecord('head', head)
      return { rates, failed: head.failed }
    })
  }

  /** Erases the object. Its streams were let go by the empty plan before this, or go with the channel. */
  destroy(): Promise<void> {
    return this.#exclusively(async () => {
      await this.#store.erase()
      this.#load()
    })
  }

  /** Work may leave memory ahead of storage when it throws, so then memory is dropped, as by an eviction. */
  #exclusively<T>(work: () => Promise<T>): Promise<T> {
    return this.#lane.run(() =>
      work().catch((error: unknown) => {
        this.#load()
        throw error
      }),
    )
  }

  #load(): void {
    const empty = { step: 0, time: 0, positions: {}, lastSteps: {}, failed: {}, since: {}, meters: {} }
    this.#plan = this.#store.record('plan')
    this.#head = this.#store.record('head') ?? empty
    this.#checkpoints = new Checkpoints(this.#store)
    this.#engine = undefined
    this.#keyframes.forget()
  }

  #installed(): PrefixPlan {
    if (!this.#plan) throw leftTheAir()
    return this.#plan
  }

  #live(): PrefixQuery[] {
    return this.#plan?.queries.filter((query) => !this.#head.failed[query.id]) ?? []
  }

  #build(running?: Operators): Engine {
    const plan = this.#installed()
    return new Engine(plan, this.#live(), (id) => this.#peers.stream(plan.channel, id), running)
  }

  async #running(): Promise<Engine> {
    if (this.#engine) return this.#engine
    const engine = this.#build()
    const { failures } = await engine.start(this.#head, this.#checkpoints)
    this.#engine = engine
    if (failures.size > 0) this.#commit([this.#stop(engine, failures)], () => this.#shed(engine))
    return this.#engine
  }

  /** A refusal is given and not thrown, since it is no reason to drop what is in memory. */
  async #keyframe(id: number): Promise<Uint8Array | Problem> {
    const { channel, version: planVersion } = this.#installed()
    const boundaries = Object.entries((await this.#running()).nextBoundaries(this.#head))
    await Promise.all(
      boundaries.map(([stream, next]) => this.#peers.stream(channel, Number(stream)).head(next)),
    )
    await this.#catchUp()

    const { step, failed, since } = this.#head
    if (failed[id]) return Problem.from(failed[id])
    const query = this.#live().find((each) => each.id === id)
    if (!query?.cut) return leftTheAir()
    const made = this.#keyframes.get(id)
    if (made) return made
    const payload = await (await this.#running()).keyframe(query, query.cut, this.#head, since).catch(refusal)
    if (payload instanceof Problem) return payload
    const segment = encodeSegment(
      { kind: 'keyframe', id, bucket: 0, step, previous: 0, planVersion },
      payload,
    )
    return this.#keyframes.keep(id, segment)
  }

  /** Steps until there is no new input. Gives true if it had to stop sooner. */
  async #catchUp(): Promise<boolean> {
    for (let steps = 0; steps < STEPS_PER_CALL && !this.#outbox.isFull; steps++) {
      const engine = await this.#running()
      const now = this.#platform.now()
      const { flows, after, moved, more } = await engine.sources.next(this.#head, now)
      if (!moved && now < (engine.clockDueAt(this.#head) ?? Infinity)) return false

      const failures = engine.step(flows)
      const { payloads, oversized } = payloadsOf(engine, flows, failures)
      meters.count(this.#head.meters, flows, new Map(payloads.map(({ id, bytes }) => [id, bytes.length])))
      Object.assign(this.#head, after)
      const ends = this.#stop(engine, failures, oversized)
      this.#commit([[...payloads, ...ends]], () => {
        if (ends.length > 0) this.#shed(engine)
        const { historic, operators } = this.#engine as Engine
        for (const { id, inputs } of historic) {
          const batches = inputs.map((input) => flows.get(input) ?? EMPTY)
          this.#checkpoints.record(id, operators.get(id) as Operator, batches)
        }
      })
      if (!more) return false
    }
    return true
  }

  /** Ends one or more steps: their segments, the cursors and whatever `alsoWrite` stores go in one transaction. */
  #commit(steps: Payload[][], alsoWrite: () => void): void {
    const head = this.#head
    const planVersion = this.#installed().version
    this.#keyframes.forget()
    this.#store.create(() => {
      for (const payloads of steps) {
        const step = ++head.step
        const segments = payloads.map(({ kind, id, bytes }) => {
          const previous = head.lastSteps[id] ?? 0
          head.lastSteps[id] = step
          return { id, bytes: encodeSegment({ kind, id, bucket: 0, step, previous, planVersion }, bytes) }
        })
        if (segments.length > 0)
          this.#outbox.add({ step, segments, marks: payloads.some(({ kind }) => kind !== 'rows') })
      }
      this.#store.putRecord('head', head)
      alsoWrite()
    })
  }

  /**
   * Marks the queries that depend on a failed operator or take an oversized output from the air, and
   * gives the segments that tell their phones why.
   */
  #stop(engine: Engine, failures: Failures, oversized: Failures = new Map()): Payload[] {
    if (failures.size + oversized.size === 0) return []
    return engine.queries.flatMap((query) => {
      const cause =
        upstream(engine.graph, query.roots)
          .map(({ id }) => failures.get(id))
          .find(Boolean) ?? query.cut?.map((id) => oversized.get(id)).find(Boolean)
      return cause ? [this.#fail(query, cause)] : []
    })
  }

  /** Gives up the operators and checkpoints that only stopped queries used. */
  #shed({ operators }: Engine): void {
    this.#engine = this.#build(operators)
    const { graph } = this.#engine
    this.#checkpoints.keepOnly((id) => graph.has(id))
  }

  #fail(query: PrefixQuery, problem: Problem): Payload {
    this.#head.failed[query.id] = problem.toJSON()
    return ending(query.id, problem)
  }

  async #move(engine: Engine, query: PrefixQuery, cut: Cut): Promise<Payload> {
    const bytes = await engine.keyframe(query, cut, this.#head, this.#head.since).catch(refusal)
    return bytes instanceof Problem ? this.#fail(query, bytes) : { kind: 'keyframe', id: query.id, bytes }
  }

  /** The streams are noted first, so that a crash cannot leave one holding events for a reader that forgot it. */
  async #attach({ sources }: Engine): Promise<void> {
    const { channel, id: reader } = this.#installed()
    const { positions } = this.#head
    this.#store.create(() =>
      this.#store.putRecord('attached', [...new Set([...this.#attached(), ...sources.spans.keys()])]),
    )
    for (const [id, spanMs] of sources.spans) {
      positions[id] = await this.#peers.stream(channel, id).attach(reader, spanMs, positions[id])
    }
  }

  async #detachUnused(): Promise<void> {
    const { channel, id: reader } = this.#installed()
    const { spans } = (await this.#running()).sources
    const unused = this.#attached().filter((id) => !spans.has(id))
    if (unused.length === 0) return
    this.#head.positions = only(this.#head.positions, spans)
    this.#store.putRecord('head', this.#head)
    await Promise.all(unused.map((id) => this.#peers.stream(channel, id).detach(reader)))
    this.#store.putRecord('attached', [...spans.keys()])
  }

  #attached(): number[] {
    return this.#store.record<number[]>('attached') ?? []
  }
}

function only<T>(byId: Record<number, T>, wanted: { has(id: number): boolean }): Record<number, T> {
  return Object.fromEntries(Object.entries(byId).filter(([id]) => wanted.has(Number(id))))
}

/** A limit is an answer about one query. Any other error is the object's. */
function refusal(error: unknown): Problem {
  if (error instanceof Problem && error.code === 'limit-exceeded') return error
  throw error
}
