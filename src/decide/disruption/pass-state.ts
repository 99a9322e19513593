import { Layout } from "../../check/layout.js";
import { Billing } from "../../model/bill.js";
import { DerivedEach } from "../../model/derived.js";
import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { type Blocker, type Move, type MoveReason, nodesOf } from "../../model/move.js";
import { AT_REST_MS } from "../../model/move-cost.js";
import type { Node } from "../../model/node.js";
import type { Effort, PlanSettings, Solution } from "../../model/plan.js";
import { type Pod, togetherKeysOf } from "../../model/pod.js";
import { pendingPods } from "../../model/pods-by-node.js";
import type { Pool } from "../../model/pool.js";
import { ReplicaSpread } from "../../model/replica-spread.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { SolveHooks, Solver } from "../../model/solver.js";
import { applyMove, beginMoves } from "./apply.js";
import { PodBlockers } from "./blockers.js";
import { allowedDisruptions, type Budgets, budgetsAt } from "./budgets/budgets.js";
import type { Candidate } from "./candidate.js";
import { GpuModels } from "./gpu-model.js";
import { placeHeadroom, withHeadroom } from "./headroom.js";
import type { DisruptionInput, DisruptionSettings } from "./input.js";
import { pin } from "./pins.js";
import { MetPreferences } from "./preferences.js";

type Answer = Pick<Solution, "nodes" | "existingNodes" | "unplaced">;
type Answers = Map<string, { readonly placements: Answer; readonly work: number }>;

/** Those for the last cluster. Most passes differ from the one before only in the time, which no solve depends on. */
const lastAnswers = new DerivedEach<Solver, Answers>();

/** One pass's moves so far, the cluster as they leave it, and the work that the pass has done. */
export class PassState {
  readonly settings: DisruptionSettings;
  readonly moves: Move[] = [];
  readonly blockers = new Map<string, Blocker>();
  readonly budgets: ReadonlyMap<string, Budgets>;
  /** The cluster before any of the moves. */
  readonly before: Snapshot;
  readonly placedHeadroom: readonly Pod[];
  readonly now: number;
  /** How long the workload has been much the same, up to `AT_REST_MS`. */
  readonly quietMs: number;
  readonly moved: ReadonlyMap<string, number>;
  readonly podBlockers: PodBlockers;
  readonly workScale: number;
  snapshot: Snapshot;
  /** Counted, not timed, so that a pass repeats. A unit is about a millisecond. */
  work = 0;
  private readonly touched = new Set<string>();
  private readonly metPreferences = new MetPreferences(() => this.layout());
  private readonly allowances = new Map<string, number>();
  private nodesByPool?: ReadonlyMap<string | undefined, readonly Node[]>;
  private laidOut?: Layout;
  private spread?: ReplicaSpread;
  private billed?: Billing;
  private answers: Answers;
  private readonly gpuModels: GpuModels;

  constructor(
    private readonly solver: Solver,
    input: DisruptionInput,
    private readonly hooks: SolveHooks = {},
  ) {
    const { now, settings, headroom = [], quietMs = Infinity, moved = new Map(), workScale = 1 } = input;
    const snapshot = { ...input.snapshot, nodes: input.snapshot.nodes.toSorted(oldestFirst) };
    this.settings = settings;
    this.budgets = new Map(snapshot.pools.map((pool) => [pool.name, budgetsAt(pool, now)]));
    this.placedHeadroom = placeHeadroom(solver, snapshot, headroom, settings.plan);
    this.snapshot = this.before = withHeadroom(snapshot, this.placedHeadroom);
    this.now = now;
    this.quietMs = Math.min(quietMs, AT_REST_MS);
    this.moved = moved;
    this.workScale = workScale;
    this.podBlockers = new PodBlockers(snapshot, now);
    this.gpuModels = new GpuModels(this.before);
    this.answers = lastAnswers.get(
      solver,
      inputsOf(this.before, pendingPods(snapshot), settings.plan),
      () => new Map(),
    );
  }

  /** The checker's layout of the snapshot `before`. */
  layout(): Layout {
    this.laidOut ??= new Layout(this.before);
    return this.laidOut;
  }

  /** Of `snapshot`. */
  billing(): Billing {
    this.billed ??= new Billing(this.snapshot, this.settings.plan);
    return this.billed;
  }

  solve(problem: Snapshot, effort: Effort): Solution {
    this.work += workOf(problem, effort);
    return this.solver(problem, { ...this.settings.plan, effort }, { shouldStop: this.hooks.shouldStop });
  }

  /**
   * Where the pods of the problem go. `key` tells it from all other problems of the same cluster. A question that this
   * pass, or one before it, has asked of the same cluster is not solved again, but counts as the same work.
   */
  place(key: string, effort: Effort, problem: () => Snapshot): Answer {
    const known = this.answers.get(`${effort} ${key}`);
    if (known) {
      this.work += known.work;
      return known.placements;
    }
    const start = this.work;
    const { nodes, existingNodes, unplaced } = this.solve(problem(), effort);
    const placements = { nodes, existingNodes, unplaced };
    // A solve that was stopped may have found less.
    if (!this.hooks.shouldStop?.()) this.answers.set(`${effort} ${key}`, { placements, work: this.work - start });
    return placements;
  }

  /** Gives a test of whether there is time left, of `units` from now. */
  allot(units: number): () => boolean {
    const limit = this.work + units;
    return () => this.work < limit && !this.hooks.shouldStop?.();
  }

  /**
   * The pods with what a move must keep for them: their GPU model and, unless `relaxed`, their spread, the preferences
   * that they meet, and the domain that they must share with their replicas.
   */
  harden(pods: readonly Pod[], relaxed = false): readonly Pod[] {
    if (relaxed) return pods.map((pod) => this.gpuModels.keep(pod));
    const keepsPreferences = this.settings.plan.preferencePolicy !== "Ignore";
    return this.replicaSpread().keep(
      pods.map((pod) =>
        this.gpuModels.keep(this.keepTogether(keepsPreferences ? this.metPreferences.harden(pod) : pod, pod)),
      ),
    );
  }

  /** Replicas that have to be in one zone, or on one node, would all be down while they went to another. */
  private keepTogether(hardened: Pod, pod: Pod): Pod {
    const keys = togetherKeysOf(pod.shape);
    if (keys.length === 0 || this.podBlockers.replicasOf(pod) < 2) return hardened;
    const { labels = {} } = this.layout().hosts.get(pod.nodeName ?? "") ?? {};
    return keys.filter((key) => key in labels).reduce((held, key) => pin(held, key, [labels[key] ?? ""]), hardened);
  }

  /** One of the pods whose workload the proposal for them would spread worse. */
  crowdedBy(
    pods: readonly Pod[],
    { launches, existingNodes }: Pick<Move, "launches"> & Pick<Solution, "existingNodes">,
  ): string | undefined {
    return this.replicaSpread().worsenedBy(pods, { nodes: launches, existingNodes });
  }

  private replicaSpread(): ReplicaSpread {
    this.spread ??= new ReplicaSpread(this.snapshot, this.settings.plan);
    return this.spread;
  }

  allowed(pool: Pool, reason: MoveReason): number {
    return memo(this.allowances, `${reason} ${pool.name}`, () => {
      this.nodesByPool ??= groupBy(this.snapshot.nodes, (node) => node.pool);
      const budgets = this.budgets.get(pool.name);
      return budgets ? allowedDisruptions(budgets, this.nodesByPool.get(pool.name) ?? [], reason) : 0;
    });
  }

  /** Whether no move has taken it or sent pods to it, and its pool's budget has room. */
  isOpen({ node, pool }: Candidate, reason: MoveReason): boolean {
    return !this.touched.has(node.name) && this.allowed(pool, reason) > 0;
  }

  isTouched(name: string): boolean {
    return this.touched.has(name);
  }

  /** The first reason that a node is given stands. */
  keep({ node }: Candidate, blocker: Blocker): void {
    if (!this.blockers.has(node.name)) this.blockers.set(node.name, blocker);
  }

  /** Provisioning places virtual pods afresh. If they did not fit after the move, it would buy the room back. */
  keepsHeadroom(move: Move): boolean {
    if (this.placedHeadroom.length === 0) return true;
    const pending = this.placedHeadroom.map((pod) => ({ ...pod, nodeName: undefined }));
    const solve: Solver = (problem, { effort }) => this.solve(problem, effort);
    return placeHeadroom(solve, applyMove(this.snapshot, move), pending, this.settings.plan).length === pending.length;
  }

  adopt(moves: readonly Move[]): void {
    if (moves.length === 0) return;
    const virtual = new Set(this.placedHeadroom.map(({ id }) => id));
    this.snapshot = beginMoves(this.snapshot, moves);
    this.nodesByPool = undefined;
    this.spread = undefined;
    this.billed = undefined;
    this.answers = new Map();
    this.allowances.clear();
    for (const move of moves) {
      for (const name of nodesOf(move)) this.touched.add(name);
      for (const { placements } of move.steps) for (const { name } of placements) this.touched.add(name);
      this.moves.push(virtual.size === 0 ? move : without(move, virtual));
    }
  }
}

function without(move: Move, ids: ReadonlySet<string>): Move {
  const strip = <T extends { pods: readonly string[] }>(entry: T): T => ({
    ...entry,
    pods: entry.pods.filter((id) => !ids.has(id)),
  });
  const steps = move.steps.map((step) => ({ ...step, placements: step.placements.map(strip) }));
  return { ...move, launches: move.launches.map(strip), steps };
}

/** All that a solve reads. Pools, nodes and pods are never changed, so the same object has the same content. */
function inputsOf(snapshot: Snapshot, pending: readonly Pod[], settings: PlanSettings): unknown[] {
  const { pools, nodes, pods, daemonSets, deviceTemplates = [], namespaces, limits } = snapshot;
  // A pending pod takes no room, but `keepTogether` counts it as a replica.
  const replicas = pending.filter(({ shape }) => togetherKeysOf(shape).length > 0);
  const lists: readonly (readonly unknown[])[] = [pools, nodes, pods, replicas, daemonSets, deviceTemplates];
  return [JSON.stringify([settings, limits, [...namespaces]]) as unknown].concat(...lists);
}

/** Ties are broken by the order of the nodes, and the controller's caches list them in another order than a dump does. */
function oldestFirst(a: Node, b: Node): number {
  const since = ({ createdAt }: Node): number => createdAt ?? Number.MAX_SAFE_INTEGER;
  return since(a) - since(b) || (a.name < b.name ? -1 : 1);
}

function workOf({ nodes, pods }: Snapshot, effort: Effort): number {
  const pending = pendingPods({ pods }).length;
  return 5 + nodes.length / 100 + pods.length / 1000 + pending * (effort === "fast" ? 0.1 : 2);
}
