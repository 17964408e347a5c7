import { encodeSegment } from '../../broadcast/encode.ts'
import { type Cut, sameCut } from '../../graph/cuts.ts'
import { PLAN_FORMAT, upstream } from '../../graph/plan.ts'
import type { Operators } from '../../operators/dataflow.ts'
import { EMPTY, type Operator } from '../../operators/operator.ts'
import { Problem, type ProblemBody } from '../../problem.ts'
import type { ChannelKey, Peers } from '../peers.ts'
import { Lane, type Platform } from '../platform.ts'
import { checkFormat, Store } from '../store.ts'
import { ending, intoSteps, leftTheAir, missedEvents, type Payload, payloadsOf } from './air.ts'
import { Attachments } from './attachments.ts'
import type { Failures } from './budget.ts'
import { Checkpoints } from './checkpoints.ts'
import { Deliveries } from './deliveries.ts'
import { Engine } from './engine.ts'
import { firstHead, type Head, only } from './head.ts'
import type { Intake } from './intake.ts'
import { Keyframes } from './keyframes.ts'
import { Meters, type Rate } from './meters.ts'
import { Outbox, type Step } from './outbox.ts'
import { noteGap, type Outflow, openings, outflowOf, outletsFor, refusal, sizesOf } from './outlets.ts'
import {
  type Addition,
  type PrefixPlan,
  type PrefixQuery,
  resumedIn,
  streamsFeeding,
  takesAway,
} from './plan.ts'
import { type QueryStatus, statusOf } from './status.ts'
import { addToPlan, loadPlan, storeAddition, storePlan } from './stored-plan.ts'

const MIGRATIONS = [[]]

const STEPS_PER_CALL = 8
/** How soon a sink that is full is tried again. */
const REFUSED_MS = 5000
const MEASURE_MS = 1000

type Callees = Pick<Peers, 'stream' | 'courier' | 'elements'>

export interface Production {
  planVersion: number
  steps: Step[]
  /** Whether another call would give more at once. */
  behind: boolean
  /** By stream id: how far it has been read, and the watermark at which a window or now() is due. */
  cursors: Record<number, number>
  awaited: Record<number, number>
  dueAt: number | null
  /** The streams that its jobs have written to since it last said. */
  wrote: number[]
}

export interface Measurement {
  rates: Record<number, Rate>
  failed: Record<number, ProblemBody>
  /** What its operators held at its last step. */
  rows?: number
}

/** One shared prefix and the edge's side of the queries that share it. It advances in atomic steps. */
export class Prefix {
  readonly #platform: Platform
  readonly #peers: Callees
  readonly #store: Store
  readonly #outbox: Outbox
  readonly #deliveries: Deliveries
  readonly #attachments: Attachments
  readonly #wrote = new Set<number>()
  readonly #lane = new Lane()
  readonly #keyframes = new Keyframes()
  #checkpoints!: Checkpoints
  #meters!: Meters
  #plan: PrefixPlan | undefined
  #head!: Head
  #engine: Engine | undefined
  #refusal: Problem | undefined
  /** The streams read whose writers are held up, until its own streams have been told. */
  #waiting: number[] = []

  constructor(platform: Platform, peers: Callees) {
    this.#platform = platform
    this.#peers = peers
    this.#store = new Store(platform.db, MIGRATIONS)
    this.#outbox = new Outbox(this.#store)
    this.#deliveries = new Deliveries(this.#store, peers)
    this.#attachments = new Attachments(this.#store, peers)
    this.#load()
  }

  /** Switches to a plan, at a step of its own that tells phones of moved cuts and ended queries. */
  async install(plan: PrefixPlan, tick: number): Promise<void> {
    checkFormat('A plan', plan.format, PLAN_FORMAT)
    await this.#exclusively(() => this.#windDown(plan)).catch(this.#report)
    return this.#exclusively(async () => {
      if (plan.version <= (this.#plan?.version ?? 0)) return
      const head = this.#head
      const before = new Map(this.#live().map((query) => [query.id, query.cut]))
      const resumed = resumedIn(plan, this.#plan)
      head.outlets = outletsFor(plan.queries, head.outlets)
      for (const { id } of resumed) if (head.failed[id]) noteGap(head.outlets[id])
      head.failed = only(
        head.failed,
        new Set(plan.queries.filter((each) => !resumed.includes(each)).map(({ id }) => id)),
      )
      head.time ||= this.#platform.now()
      this.#plan = plan
      const engine = this.#build(this.#engine?.operators)
      await this.#attachments.attach(plan, engine.inputs.spans, head)
      const { failures, newborn, since } = await engine.start(head, this.#checkpoints)
      Object.assign(head.since, Object.fromEntries(since))
      head.rows = engine.rows
      const elements = engine.elements.resume(
        resumed.flatMap(({ roots }) => roots),
        head,
      )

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
      this.#meters.follow(graph, {
        tick,
        step: head.step + steps.length,
        progress: head,
      })
      head.since = only(head.since, graph)
      head.lastSteps = only(head.lastSteps, new Set([...graph.keys(), ...before.keys(), ...onAir]))
      this.#commit(steps, () => {
        storePlan(this.#store, plan)
        this.#checkpoints.keepOnly((id) => graph.has(id))
        for (const id of [...newborn, ...elements])
          if (graph.has(id)) this.#checkpoints.snapshot(id, operators.get(id) as Operator)
      })
      await this.#detachUnused()
    })
  }

  /** As `install`, at the cost of the new queries alone. If the addition does not fit its plan, it gives false. */
  extend(addition: Addition, tick: number): Promise<boolean> {
    return this.#exclusively(async () => {
      const plan = this.#plan
      const ids = new Set(addition.queries.map(({ id }) => id))
      if (plan?.version !== addition.base || plan.queries.some(({ id }) => ids.has(id))) return false
      const head = this.#head
      const engine = await this.#running()
      const before = new Map(engine.inputs.spans)
      const added = engine.extend(addition).map(({ id }) => id)
      const { graph, operators, inputs } = engine
      addToPlan(plan, addition)
      if ([...inputs.spans].some(([id, spanMs]) => before.get(id) !== spanMs))
        await this.#attachments.attach(plan, inputs.spans, head)
      const { failures, newborn, since } = await engine.start(head, this.#checkpoints)
      Object.assign(head.since, Object.fromEntries(since))
      head.rows = engine.rows
      this.#commit([this.#stop(engine, failures)], () => {
        storeAddition(this.#store, addition)
        this.#meters.add(graph, added, { tick, step: head.step, progress: head })
        for (const id of newborn.filter((each) => !failures.has(each)))
          this.#checkpoints.snapshot(id, operators.get(id) as Operator)
        if (failures.size > 0) this.#shed(engine)
      })
      return true
    })
  }

  /** Takes in new input, and gives every step after `acknowledged`. */
  produce(acknowledged: number): Promise<Production> {
    return this.#exclusively(async () => {
      const planVersion = this.#installed().version
      this.#outbox.acknowledge(acknowledged)
      const behind = await this.#catchUp().catch(async (error: Error) => {
        await this.#noteStall(error)
        throw error
      })
      await this.#noteStall(this.#refusal)
      await this.#detachUnused()
      const engine = await this.#running()
      const { steps, more } = this.#outbox.pending()
      const { positions } = this.#head
      const wrote = [...this.#wrote]
      this.#wrote.clear()
      return {
        planVersion,
        steps,
        behind: behind || more,
        cursors: Object.fromEntries([...engine.inputs.spans.keys()].map((id) => [id, positions[id].cursor])),
        awaited: engine.awaited(this.#head),
        dueAt: this.#refusal ? this.#platform.now() + REFUSED_MS : engine.clockDueAt(this.#head),
        wrote,
      }
    })
  }

  /** Takes in all the input that there is, and passes on what comes of it. If it cannot, it says why. */
  drain(): Promise<string | undefined> {
    return this.#exclusively(async () => {
      if (!this.#runsJobs) return undefined
      return (await this.#catchUp()) ? 'It is far behind.' : this.#refusal?.message
    })
  }

  status(queries: number[]): Promise<QueryStatus | undefined> {
    return statusOf(this.#store, this.#peers, queries)
  }

  /** How far it has read a stream, as stored. */
  cursorIn(stream: number): number | undefined {
    return this.#store.record<Head>('head')?.positions[stream]?.cursor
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

  /** An element may take minutes over a step, and the cron does not wait for that. */
  async measure(tick: number): Promise<Measurement> {
    if (!this.#runsJobs) return this.#measure(tick)
    const measurement = { rates: {}, failed: {} }
    const measuring = this.#measure(tick).then((measured) => Object.assign(measurement, measured))
    await this.#platform.within(MEASURE_MS, measuring)
    return measurement
  }

  #measure(tick: number): Promise<Measurement> {
    return this.#exclusively(async () => {
      if (!this.#plan) return { rates: {}, failed: {} }
      const head = this.#head
      const rates = this.#meters.read((this.#engine ?? this.#build()).graph, {
        tick,
        step: head.step,
        progress: head,
      })
      return { rates, failed: head.failed, rows: head.rows }
    })
  }

  moveTo(channel: ChannelKey): void {
    if (this.#plan) storePlan(this.#store, { ...this.#plan, channel })
  }

  /** Erases the object. Its streams were let go by the empty plan before this, or go with the channel. */
  async destroy(): Promise<void> {
    await this.#exclusively(() => this.#shutDown(new Set())).catch(this.#report)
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
    this.#plan = loadPlan(this.#store)
    this.#head = this.#store.record('head') ?? firstHead()
    this.#checkpoints = new Checkpoints(this.#store)
    this.#meters = new Meters(this.#store)
    this.#engine = undefined
    this.#keyframes.forget()
  }

  readonly #report = (error: unknown): void => this.#platform.report(error)

  /** A Prefix has jobs' queries or phones', and never both. */
  get #runsJobs(): boolean {
    return this.#plan?.queries[0]?.job !== undefined
  }

  #installed(): PrefixPlan {
    if (!this.#plan) throw leftTheAir()
    return this.#plan
  }

  #live(): PrefixQuery[] {
    return this.#plan?.queries.filter((query) => !this.#head.failed[query.id]) ?? []
  }

  #build(running?: Operators): Engine {
    return new Engine(this.#installed(), this.#live(), this.#peers, this.#platform, running)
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

    const { step, failed, since, lastSteps } = this.#head
    if (failed[id]) return Problem.from(failed[id])
    const query = this.#installed().queries.findLast((each) => each.id === id)
    if (!query?.cut) return leftTheAir()
    const made = this.#keyframes.get(id)
    if (made) return made
    const payload = await (await this.#running()).keyframe(query, query.cut, this.#head, since).catch(refusal)
    if (payload instanceof Problem) return payload
    const previous = Math.max(...[id, ...query.cut].map((each) => lastSteps[each] ?? 0))
    const segment = encodeSegment({ kind: 'keyframe', id, bucket: 0, step, previous, planVersion }, payload)
    return this.#keyframes.keep(id, segment)
  }

  /** Steps until there is no new input, or a sink is full. Gives true if it had to stop sooner. */
  async #catchUp(): Promise<boolean> {
    for (let steps = 0, more = true; ; steps++) {
      if (!(await this.#deliver()) || !more) return false
      if (steps === STEPS_PER_CALL || this.#outbox.isFull) return true
      const engine = await this.#running()
      const opening = this.#runsJobs && (await openings(engine, this.#head.outlets, this.#head))
      if (opening && opening.deliveries.length + opening.failures.size > 0) {
        this.#send(engine, [], opening)
        continue
      }
      const now = this.#platform.now()
      const intake = await engine.inputs.next(this.#head, now)
      this.#waiting = intake.waiting
      const isDue = engine.elements.notify(intake) || now >= (engine.clockDueAt(this.#head) ?? Infinity)
      if (!intake.moved && !isDue) return false
      await this.#step(engine, intake)
      more = intake.more || intake.gaps.length > 0
    }
  }

  async #step(engine: Engine, intake: Intake): Promise<void> {
    const { flows, after, gaps } = intake
    const failures = await engine.step(flows)
    const { payloads, oversized } = payloadsOf(engine, flows, failures)
    const sizes = this.#runsJobs
      ? sizesOf(flows)
      : new Map(payloads.map(({ id, bytes }) => [id, bytes.length]))
    this.#meters.count(flows, sizes)
    Object.assign(this.#head, after, { rows: engine.rows })
    const ends = this.#stop(engine, failures, oversized)
    const going = engine.queries.filter(({ id }) => !this.#head.failed[id])
    const misled = (gaps.length > 0 ? going : []).filter(
      ({ cut, roots }) => cut && upstream(engine.graph, roots).some(({ id }) => gaps.includes(id)),
    )
    const segments = [...payloads, ...ends, ...misled.map(({ id }) => ending(id, missedEvents()))]
    this.#send(engine, segments, outflowOf(engine, going, this.#head.outlets, intake, sizes), () => {
      const { historic, operators } = this.#engine as Engine
      for (const { id, inputs } of historic) {
        const batches = inputs.map((input) => flows.get(input) ?? EMPTY)
        this.#checkpoints.record(id, operators.get(id) as Operator, batches)
      }
    })
    // Windows hold events that the log has dropped, so they would no longer agree with a keyframe.
    if (gaps.length > 0) this.#engine = undefined
  }

  /** Commits a step with its deliveries, and gives up what only the queries that have now failed used. */
  #send(
    engine: Engine,
    segments: Payload[],
    { deliveries, failures }: Outflow,
    alsoWrite?: () => void,
  ): void {
    const head = this.#head
    for (const [id, problem] of failures) head.failed[id] = problem.toJSON()
    const first = head.delivered + 1
    head.delivered += deliveries.length
    this.#commit([segments], () => {
      if (engine.queries.some(({ id }) => head.failed[id])) this.#shed(engine)
      for (const [i, delivery] of deliveries.entries()) this.#deliveries.add(first + i, delivery)
      alsoWrite?.()
    })
  }

  /** Says whether the sinks have taken all. Until they have, no more input is read. */
  async #deliver(): Promise<boolean> {
    if (this.#head.delivered === 0) return true
    const live = new Set(this.#live().map(({ id }) => id))
    const { streams, rejected, refusal } = await this.#deliveries.flush(this.#installed().channel, (id) =>
      live.has(id),
    )
    for (const stream of streams) this.#wrote.add(stream)
    this.#refusal = refusal
    if (rejected.size === 0) return !refusal
    this.#send(await this.#running(), [], { deliveries: [], failures: rejected })
    return this.#deliver()
  }

  async #noteStall(cause: Error | undefined): Promise<void> {
    if (!this.#runsJobs) return
    const message = cause?.message ?? null
    if (message !== (this.#store.record('stalled') ?? null)) this.#store.putRecord('stalled', message)
    const waiting = this.#waiting.splice(0)
    if (!cause && waiting.length === 0) return
    const plan = this.#installed()
    const heldUp = this.#live().filter(
      (query) => cause || streamsFeeding(plan, query).some((id) => waiting.includes(id)),
    )
    for (const stream of await this.#deliveries.announceDelay(plan.channel, heldUp)) this.#wrote.add(stream)
  }

  /** Before a plan that takes something from a job or resumes it, jobs get the input that was acknowledged until now. */
  async #windDown(next: PrefixPlan): Promise<void> {
    const plan = this.#plan
    if (!plan || next.version <= plan.version || !this.#runsJobs) return
    if (!takesAway(next, plan) && resumedIn(next, plan).length === 0) return
    await this.#catchUp().catch((error) => {
      if (!(error instanceof Problem)) throw error
      this.#load()
    })
    await this.#shutDown(new Set(next.nodes.map(({ id }) => id)))
  }

  async #shutDown(kept: Set<number>): Promise<void> {
    if (!this.#plan?.nodes.some(({ id, spec }) => spec.op === 'element' && !kept.has(id))) return
    for (const [id, element] of (await this.#running()).elements.running()) {
      const fault = kept.has(id) ? undefined : await element.shutdown().catch((error: Error) => error.message)
      if (fault) this.#report(`An element's shutdown failed. ${fault}`)
    }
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
      this.#meters.save(this.#platform.now())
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

  async #detachUnused(): Promise<void> {
    await this.#attachments.detachUnused(this.#installed(), (await this.#running()).inputs.spans, this.#head)
  }
}
