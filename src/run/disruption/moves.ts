/** Carries each move forward from what its nodes say of it, and undoes what is left of any that never began. */

import { hasStatus } from "../../kube/api.js";
import type { WorkQueue } from "../../kube/queue.js";
import { formatDuration, MINUTE, SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { type Blocker, type Move, nodesOf, RETIRING_TAINT } from "../../model/move.js";
import { DISRUPTED_TAINT, sameTaint, type Taint, withoutTaints } from "../../model/taint.js";
import { isDeleting } from "../capacity-provider.js";
import { editNode } from "../edit.js";
import { type LoopDeps, workOn } from "../loop.js";
import type { Cluster } from "../state/cluster.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { begin } from "./begin.js";
import { isMarked, tell, unmark } from "./marks.js";
import { MoveBackoff } from "./move-backoff.js";
import { type MoveNode, type MoveUnderWay, movesUnderWay, recordOf } from "./record.js";
import { Replacements } from "./replacements.js";
import { countMove } from "./report.js";
import { clearStep, lastingBlocker, type StepBlocker, surgeBlocker } from "./step.js";
import { isKnown } from "./step-check.js";
import { Surges } from "./surge.js";
import { describeWorth, removalReason } from "./words.js";

interface MovesDeps extends LoopDeps, Uses<"kube" | "random" | "settings" | "events"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
}

const POLL_MS = 2 * SECOND;
/** Lets a binding land that the scheduler chose before it saw the taint. */
const TAINT_SETTLE_MS = SECOND;
/** How long a move waits for a PodDisruptionBudget, a surge, or the drain of the step before. */
const PATIENCE_MS = 10 * MINUTE;
/**
 * How long a move keeps pods off its nodes while it waits for a replacement. Karpenter gives up then, but a move here
 * waits on under `WAITING_TAINT`, so that a pool whose nodes are slow to boot can still be rolled out.
 */
const NO_SCHEDULE_MS = 10 * MINUTE;
const WAITING_TAINT: Taint = { ...RETIRING_TAINT, effect: "PreferNoSchedule" };

export class Moves {
  readonly backoff = new MoveBackoff();
  private readonly surges: Surges;
  private readonly replacements: Replacements;
  private readonly queue: WorkQueue;
  /** Nodes that are tainted for a move which is not written on them yet. */
  private readonly beginning = new Set<string>();
  /** By move, since when it has got no further. */
  private readonly stalledSince = new Map<string, number>();

  constructor(private readonly deps: MovesDeps) {
    this.surges = new Surges(deps);
    this.replacements = new Replacements(deps);
    this.queue = workOn(deps, "disruption.queue", () => this.reconcile(), {
      backoff: { baseMs: POLL_MS, maxMs: 10 * SECOND },
    });
  }

  run(): Promise<void> {
    const { cluster, steering, signal } = this.deps;
    for (const { record } of movesUnderWay(cluster).flatMap(({ moveNodes }) => moveNodes)) {
      for (const [key, pods] of Object.entries(record.places)) steering.assign(pods, key);
    }
    const look = (name: string): void => {
      const stateNode = cluster.stateNode(name);
      if (stateNode?.provider && !isDeleting(stateNode) && isMarked(stateNode)) this.queue.addAfter("moves", POLL_MS);
    };
    cluster.nodes.subscribe(look);
    cluster.claims.subscribe(look);
    this.queue.add("moves");
    return this.queue.run(signal);
  }

  async begin(move: Move, keys: Map<string, string>): Promise<void> {
    const names = nodesOf(move);
    const refusal = await surgeBlocker(this.deps, this.surges, move);
    if (refusal) return this.backoff.fail(names, refusal, this.deps.clock.now());
    countMove(this.deps, move);
    for (const name of names) this.beginning.add(name);
    try {
      const blocker = await begin(this.deps, move, keys);
      if (blocker) await this.callOff(names, blocker);
    } finally {
      for (const name of names) this.beginning.delete(name);
      this.queue.addAfter("moves", TAINT_SETTLE_MS);
    }
  }

  private async reconcile(): Promise<number | undefined> {
    const { cluster, log } = this.deps;
    if (!isKnown(cluster)) return POLL_MS;
    let failed = false;
    const note = (error: unknown): void => {
      failed = true;
      log[hasStatus(error, 409) ? "debug" : "warn"]({ error: messageOf(error) }, "could not carry a move forward");
    };
    // One at a time, as each counts the budgets, and one that fails must not hold up the rest.
    for (const { id } of movesUnderWay(cluster)) await this.advance(id).catch(note);
    await this.sweep().catch(note);
    const open = movesUnderWay(cluster).filter(({ moveNodes }) =>
      moveNodes.some(({ stateNode }) => !isDeleting(stateNode)),
    );
    for (const id of this.stalledSince.keys()) if (!open.some((move) => move.id === id)) this.stalledSince.delete(id);
    const pods = open.flatMap(({ moveNodes }) => moveNodes.flatMap(({ stateNode }) => cluster.podsOn(stateNode.name)));
    await this.surges.keepOnly(
      new Set(pods.filter(({ pod }) => pod.deletedAt === undefined).map(({ metadata }) => metadata.uid)),
    );
    if (failed || open.length > 0) return POLL_MS;
    // A group that listings have lacked may come back, with no change to its nodes.
    return cluster.stateNodes().some((stateNode) => !stateNode.provider && isMarked(stateNode)) ? MINUTE : undefined;
  }

  private async advance(id: string): Promise<void> {
    const { cluster, clock } = this.deps;
    const move = movesUnderWay(cluster).find((each) => each.id === id);
    const staying = move?.moveNodes.filter(({ stateNode }) => !isDeleting(stateNode)) ?? [];
    if (!move || staying.length === 0 || staying.some(({ stateNode }) => this.beginning.has(stateNode.name))) return;
    if (Math.abs(clock.now() - move.startedAt) < TAINT_SETTLE_MS) return;
    const step = Math.min(...staying.map(({ record }) => record.step));
    const moveNodes = staying.filter(({ record }) => record.step === step);
    const stepBlocker: StepBlocker | undefined =
      cluster.pause ??
      (await this.awaitReplacements(move, moveNodes, step)) ??
      (await this.stepBlockerOf(move, moveNodes, step));
    if (!stepBlocker) return this.drain(move, moveNodes, moveNodes.length === staying.length);
    if (stepBlocker.patient) return;
    await this.callOff(
      staying.map(({ stateNode }) => stateNode.name),
      stepBlocker,
    );
    await this.replacements.abandon(move);
    // Until the rest may follow, the half-filled new nodes would look like waste, and be swapped back.
    const launched = step > 0 ? Object.keys(move.launches).flatMap((key) => cluster.stateNode(key)?.name ?? []) : [];
    this.backoff.share(staying[0]?.stateNode.name, launched);
  }

  private async awaitReplacements(
    move: MoveUnderWay,
    moveNodes: readonly MoveNode[],
    step: number,
  ): Promise<StepBlocker | undefined> {
    const stepBlocker = await this.replacements.stepBlockerOf(move, step);
    const isLate = stepBlocker?.patient === true && this.deps.clock.now() - move.startedAt > NO_SCHEDULE_MS;
    if (isLate || !stepBlocker) await this.setTaints(move, step, isLate);
    return (stepBlocker?.patient && step === 0 && lastingBlocker(this.deps, move, moveNodes)) || stepBlocker;
  }

  /** While a replacement is late, the move's nodes take the pods that fit nowhere else. They stop once it has joined. */
  private async setTaints({ moveNodes }: MoveUnderWay, step: number, isLate: boolean): Promise<void> {
    for (const { stateNode, record } of moveNodes.filter(({ stateNode }) => !isDeleting(stateNode))) {
      const isOpen = stateNode.node?.taints.some((taint) => sameTaint(taint, WAITING_TAINT)) ?? false;
      if (isOpen === isLate) continue;
      const closed = record.step === step && !this.deps.cluster.isBesideKarpenter ? DISRUPTED_TAINT : RETIRING_TAINT;
      await editNode(this.deps, stateNode.name, ({ taints }) => ({
        taints: [...withoutTaints(taints, DISRUPTED_TAINT.key, RETIRING_TAINT.key), isLate ? WAITING_TAINT : closed],
      }));
      const message = `Takes pods again for now, since a replacement is not ready after ${formatDuration(NO_SCHEDULE_MS)}`;
      if (isLate) tell(this.deps, stateNode.name, { reason: "DisruptionWaitingReadiness", message });
    }
  }

  private async stepBlockerOf(
    move: MoveUnderWay,
    moveNodes: readonly MoveNode[],
    step: number,
  ): Promise<StepBlocker | undefined> {
    const { cluster, clock } = this.deps;
    const now = clock.now();
    const since = this.stalledSince.get(move.id) ?? now;
    this.stalledSince.set(move.id, since);
    if (now - since > 2 * PATIENCE_MS) return { rule: "stalled", message: "the move kept failing" };
    const draining = move.moveNodes.find(
      ({ stateNode, record }) => record.step < step && !cluster.describe(stateNode).claim?.terminating,
    );
    const stepBlocker: StepBlocker | undefined = draining
      ? { rule: "step", patient: true, message: `node ${draining.stateNode.name} is still draining` }
      : await clearStep(this.deps, this.surges, move, moveNodes);
    if (!stepBlocker?.patient || now - since < PATIENCE_MS) return stepBlocker;
    return { rule: stepBlocker.rule, message: `after ${formatDuration(PATIENCE_MS)}, ${stepBlocker.message}` };
  }

  private async drain(move: MoveUnderWay, moveNodes: readonly MoveNode[], isLast: boolean): Promise<void> {
    const { metrics, log } = this.deps;
    const { id, reason, savingPerHour, evictions } = move;
    for (const { stateNode } of moveNodes) {
      await this.deps.cluster.removeNode(stateNode.name, removalReason(reason));
      tell(this.deps, stateNode.name, {
        reason: "DisruptionTerminating",
        message: `Disrupting node (${reason}): ${describeWorth(move)}`,
      });
    }
    this.stalledSince.delete(id);
    if (!isLast) return;
    const labels = { reason: removalReason(reason) };
    metrics.count("dovetail_disruption_evictions_total", labels, evictions);
    metrics.count("dovetail_disruption_savings_per_hour_total", labels, Math.max(savingPerHour, 0));
    log.info({ id, reason, savingPerHour, evictions }, "drained the last nodes of a move");
  }

  private async callOff(names: readonly string[], blocker: Blocker): Promise<void> {
    const { clock, metrics, log } = this.deps;
    if (blocker.rule !== "paused") this.backoff.fail(names, blocker, clock.now());
    for (const name of names) {
      await unmark(this.deps, name);
      tell(this.deps, name, { reason: "DisruptionBlocked", message: `The move was called off: ${blocker.message}` });
    }
    metrics.count("dovetail_disruption_moves_called_off_total", { rule: blocker.rule });
    log.info({ nodes: names, cause: blocker.message }, "called off a move");
  }

  /** Marks with no move behind them are those of a leader that died as it began one, or of Karpenter. */
  private async sweep(): Promise<void> {
    const { cluster, log } = this.deps;
    const isStray = (name: string): boolean => {
      const stateNode = cluster.stateNode(name);
      if (!stateNode?.provider || isDeleting(stateNode) || !isMarked(stateNode) || this.beginning.has(name))
        return false;
      return recordOf(stateNode) === undefined;
    };
    for (const { name } of cluster.stateNodes().filter(isMarked)) {
      if (!isStray(name)) continue;
      await unmark(this.deps, name);
      log.info({ node: name }, "undid a move that was left half done");
    }
  }
}
