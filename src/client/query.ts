import type { Keyframe } from '../broadcast/decode.ts'
import { graphOf, isSource, type LocalSpec, type PlanNode, phoneSide } from '../graph/plan.ts'
import type { QueryRequest, Subscription } from '../graph/subscription.ts'
import { type Apply, type Flows, type Operators, runStep, startOperators } from '../operators/dataflow.ts'
import { type Batch, EMPTY } from '../operators/operator.ts'
import type { Problem } from '../problem.ts'
import { formatTimestamp } from '../values.ts'
import { Result } from './result.ts'
import type { Change, Status, Update } from './types.ts'

/** The next thing that a query needs from the edge. */
export type Need = 'subscription' | 'keyframe' | 'cycles' | 'nothing'

/** Where a running query stands in the broadcast. */
interface Place {
  cut: number[]
  /** The last step that it has applied, and the next cycle to read. */
  step: number
  cycle: number
  time: number
  since?: number
}

export interface SavedQuery {
  request: QueryRequest
  subscription: Subscription
  place: Place
  states: [id: number, state: unknown][]
  rows: Batch
  /** Why it has to start again, which the app has yet to be told. */
  lost?: string
}

/** The rows of a local table, as a plan's source wants them. */
export type LocalRows = (spec: LocalSpec) => Batch

/** The phone's side of one watched query. */
export class Query {
  readonly request: QueryRequest
  freshMs = 0
  maxRows = Infinity
  need: Need = 'subscription'
  subscription: Subscription | undefined
  place: Place = { cut: [], step: 0, cycle: 0, time: 0 }
  nodes: PlanNode[] = []
  operators: Operators = new Map()
  failures = 0
  retryAt = 0
  #status: Status = 'connecting'
  #error: Problem | undefined
  #result: Result | undefined
  #plan: Update['plan']
  #changes: Change[] = []
  /** Why the broadcast was lost, until a new keyframe lets the app be told. */
  #lost: string | undefined
  #gap: string | undefined
  #hasNews = false

  constructor(request: QueryRequest) {
    this.request = request
  }

  static restore({ request, subscription, place, states, rows, lost }: SavedQuery): Query {
    const query = new Query(request)
    query.subscription = subscription
    if (lost) query.place = place
    else query.#build(place)
    for (const [id, state] of states) query.operators.get(id)?.state?.load(state)
    query.#result = new Result(subscription.plan.output)
    query.#result.apply(rows)
    if (lost) query.lose(lost)
    else if (!subscription.air) query.setStatus('live')
    return query
  }

  save(): SavedQuery | undefined {
    const { request, subscription, place } = this
    if (!subscription || !this.#result || this.need === 'nothing') return undefined
    const states = [...this.operators].flatMap(([id, { state }]): SavedQuery['states'] =>
      state ? [[id, state.save()]] : [],
    )
    // After a loss the subscription may already be a new one, whose output is not that of the rows held.
    const plan = { ...subscription.plan, output: this.#result.output }
    const rows = this.#result.contents()
    return { request, subscription: { ...subscription, plan }, place, states, rows, lost: this.#lost }
  }

  get status(): Status {
    return this.#status
  }

  get current(): Update {
    const { time, since } = this.place
    return {
      rows: this.#result?.rows ?? [],
      changes: [],
      status: this.#status,
      asOf: this.#result && formatTimestamp(time),
      since: since === undefined ? undefined : formatTimestamp(since),
      plan: this.#plan,
      error: this.#error,
    }
  }

  /** What the app has not been told yet, if anything. */
  takeUpdate(): Update | undefined {
    if (!this.#hasNews && this.#changes.length === 0) return undefined
    const update = { ...this.current, changes: this.#changes, gap: this.#gap }
    this.#changes = []
    this.#gap = undefined
    this.#hasNews = false
    return update
  }

  setStatus(status: Status, error?: Problem): void {
    this.#hasNews ||= status !== this.#status
    this.#status = status
    this.#error = error
    if (status === 'error' || status === 'closed') this.#stop('nothing')
  }

  /** The broadcast cannot carry the query on from where it is, so it starts again and the app is told why. */
  lose(reason: string): void {
    if (this.#result) this.#lost ??= reason
    this.#stop('subscription')
    this.setStatus('connecting')
  }

  /** Starts from a keyframe, whose output is the opening result. */
  open(keyframe: Keyframe, step: number, local: LocalRows): void {
    const { plan, air } = this.subscription as Subscription
    const rows = this.#start(keyframe, step, air?.cycle ?? 0, local)
    if (!this.#result || JSON.stringify(this.#result.output) !== JSON.stringify(plan.output)) {
      this.#note((this.#result?.rows ?? []).map((row): Change => ({ op: 'delete', row })))
      this.#result = new Result(plan.output)
    }
    this.#note(this.#result.open(rows))
    this.#gap = this.#lost
    this.#lost = undefined
    this.setStatus('live')
  }

  /** Goes over to another cut. The app has already had the keyframe's output, as steps. */
  move(keyframe: Keyframe, step: number, local: LocalRows): void {
    const rows = this.#start(keyframe, step, this.place.cycle, local)
    // Engines may round a function such as ln() differently, and later deletes must match the rows held.
    if (this.#result?.output.kind === 'table') this.#note(this.#result.open(rows))
  }

  /** One step: `flows` has the batches of the cut or of a local table. */
  run(flows: Flows, apply: Apply): void {
    runStep(this.nodes, this.operators, flows, apply)
    this.#note(this.#result?.apply(flows.get((this.subscription as Subscription).plan.root) ?? EMPTY) ?? [])
  }

  #start({ flows, time, since }: Keyframe, step: number, cycle: number, local: LocalRows): Batch {
    this.#build({ cut: [...flows.keys()], step, cycle, time, since }, flows)
    const inputs = new Map(flows)
    for (const { id, spec } of this.nodes) if (spec.op === 'local') inputs.set(id, local(spec))
    return (
      runStep(this.nodes, this.operators, inputs).get((this.subscription as Subscription).plan.root) ?? EMPTY
    )
  }

  #build(place: Place, keyframe?: Flows): void {
    const { plan } = this.subscription as Subscription
    this.place = place
    this.nodes = phoneSide(graphOf(plan.nodes), plan.root, place.cut)
    this.operators = startOperators(this.nodes, keyframe)
    const phone = this.nodes.filter((node) => !isSource(node)).length
    this.#plan = { edge: plan.operators - phone, phone }
    this.need = 'cycles'
    this.#hasNews = true
  }

  #stop(need: Need): void {
    this.need = need
    this.nodes = []
    this.operators = new Map()
  }

  #note(changes: Change[]): void {
    for (const change of changes) this.#changes.push(change)
    this.#result?.keep(this.maxRows)
  }
}
