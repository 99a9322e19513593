import { attachments } from "../../check/rules/attach-limits.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import { withLabel } from "../../model/labels.js";
import type { Node } from "../../model/node.js";
import {
  belongsToNode,
  NODE_NAME_FIELD,
  type Pod,
  type PodShape,
  successorOf,
  type Volume,
  wantsNode,
} from "../../model/pod.js";
import { lacking, sum } from "../../model/resources.js";
import { blockingTaint, RESERVED_TAINT_KEY, withoutTaints } from "../../model/taint.js";
import type { StateNode } from "../capacity-provider.js";
import { editNode } from "../edit.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { DeviceQueue } from "./device-queue.js";
import { holdDeadline, isReserved, open, reservationOf, reservedTaint, setBarrier } from "./marks.js";
import { isSteerable, type Nomination } from "./nominations.js";
import { StartupHold, type TolerationProgress } from "./startup.js";

interface NodeReservationsDeps extends Uses<"kube" | "clock" | "log" | "metrics"> {
  readonly cluster: Cluster;
}

/** How long a usable node waits for its planned pods. */
const WAIT_MS = 30 * SECOND;
/**
 * If the scheduler has bound a nominated pod this recently, it is still working through them, so the rest keep waiting.
 */
const PROGRESS_MS = 10 * SECOND;
const MAX_WAIT_MS = 5 * MINUTE;
const MAX_GANG_WAIT_MS = 20 * MINUTE;
const RECHECK_MS = 3 * SECOND;

interface Tolerations {
  enabled(): boolean;
  /** Asks for the pod to be given the toleration for its nominated node. */
  tolerate(nomination: Nomination): void;
}

interface NominationReview {
  readonly dropped: readonly Nomination[];
  /** The dropped nominations whose pods no longer fit on the node. */
  readonly lost: ReadonlySet<Nomination>;
  readonly kept: readonly Nomination[];
}

/** A pod that did not reach the node that it was planned onto. */
export interface Stranding {
  readonly pod: Pod;
  readonly node: Node;
  /** `refused`: it should fit, but the scheduler didn't bind it. `misfit`: the node turned out not to fit it. */
  readonly cause: "refused" | "misfit";
  /** No other pod runs on the node, or is about to. */
  readonly isUnused: boolean;
}

/**
 * Takes each new node from its startup hold, through its reservation for nominated pods, to being open to any pod. It
 * also drops the nominations that have timed out or no longer fit.
 */
export class NodeReservations {
  readonly listeners = new Set<(stranding: Stranding) => void>();
  private readonly startupHold: StartupHold;
  /** Until when each node stays reserved for pods that are not pending yet, by node key. */
  private readonly reservedUntil = new Map<string, number>();
  /** When the scheduler last bound a nominated pod. */
  private progressAt = 0;
  /** When a pod was last given its toleration. */
  private toleratedAt = 0;
  /** When a node with nominated pods was last seen to be starting. */
  private startingAt = 0;
  /** When a nominated pod with a topology spread or pod affinity was last seen to be pending. */
  private spreadingAt = 0;

  constructor(
    private readonly deps: NodeReservationsDeps,
    private readonly tolerations: Tolerations,
  ) {
    this.startupHold = new StartupHold(deps.cluster, deps.clock);
  }

  noteProgress(): void {
    this.progressAt = this.deps.clock.now();
  }

  noteToleration(): void {
    this.toleratedAt = this.deps.clock.now();
  }

  /** Reserves a running node for the pods that are about to be evicted onto it. */
  async reserve(key: string): Promise<void> {
    const { cluster, clock } = this.deps;
    const stateNode = cluster.stateNode(key);
    if (!stateNode?.node || cluster.isLeaving(key) || !this.canSteer(cluster.nominations.on(key))) return;
    // The taint outlives a controller that dies, and the controller's own pod runs on nodes that have no NodeClaim.
    if (!stateNode.provider || (!stateNode.claim && this.isInUse(stateNode))) return;
    this.reservedUntil.set(key, clock.now() + WAIT_MS);
    await editNode(this.deps, stateNode.name, (node) =>
      holdDeadline(node) === undefined ? open(node, reservedTaint(key)) : undefined,
    );
  }

  async reconcile(key: string): Promise<number | undefined> {
    const { cluster, clock } = this.deps;
    const stateNode = cluster.stateNode(key);
    const isHeld = holdDeadline(stateNode?.node) !== undefined;
    const isMarked = isHeld || isReserved(stateNode?.node);
    if (!isHeld) this.startupHold.forget(key);
    if (!isMarked && cluster.nominations.on(key).length === 0) {
      this.reservedUntil.delete(key);
      return undefined;
    }
    const node = stateNode && cluster.describe(stateNode);
    const nominations = this.review(key, stateNode, node, isHeld);
    if (!stateNode || !node) return 0;

    const steers = stateNode.provider !== undefined && this.canSteer(nominations) && node.phase !== "leaving";
    const due = steers ? new DeviceQueue(cluster, node).due(nominations) : [];
    const awaited = due.filter((nomination) => this.awaitsToleration(nomination));
    if (isMarked || node.phase === "starting") for (const nomination of awaited) this.tolerations.tolerate(nomination);
    if (!isMarked) return RECHECK_MS;

    const barrier = isHeld ? this.startupHold.barrierOf(stateNode, node, this.progressOf(awaited)) : "over";
    if (barrier !== "over") {
      // A barrier was chosen for the node as it was, so a node that has changed is judged again.
      await editNode(this.deps, stateNode.name, (fresh) =>
        fresh === stateNode.node ? setBarrier(fresh, barrier) : {},
      );
      return RECHECK_MS;
    }
    if (isHeld) this.reservedUntil.set(key, clock.now() + WAIT_MS);
    const gaveUp = isHeld && awaited.length > 0;
    const reserved = steers && !gaveUp && node.phase === "running" && this.staysReserved(key, nominations);
    await editNode(this.deps, stateNode.name, (fresh) => open(fresh, reserved ? reservedTaint(key) : undefined));
    return RECHECK_MS;
  }

  /** On a slow API server, patching many pods takes longer than a node's boot, and the node must wait for its own. */
  private progressOf(awaited: readonly Nomination[]): TolerationProgress {
    if (awaited.length === 0) return "given";
    const isMoving = this.deps.clock.now() - this.toleratedAt < PROGRESS_MS;
    return isMoving && !awaited.some(({ patchFailed }) => patchFailed) ? "coming" : "stalled";
  }

  /** Returns the node's nominations that are still valid. It drops the others, and has their pods planned again. */
  private review(key: string, stateNode: StateNode | undefined, node: Node | undefined, isHeld: boolean): Nomination[] {
    const { cluster, clock, metrics, log } = this.deps;
    const now = clock.now();
    const all = cluster.nominations.on(key);
    const isNew = isHeld || node?.phase === "starting";
    if (isNew && all.length > 0) this.startingAt = now;
    const live = all.filter((nomination) => this.isAwaited(nomination, isNew));
    const lost = new Set(
      stateNode && node && node.phase !== "leaving" ? misfits(cluster, stateNode, node, live) : live,
    );
    const kept = live.filter((nomination) => !lost.has(nomination));
    if (kept.some(({ pod, from }) => from === undefined && dependsOnOthers(pod.shape))) this.spreadingAt = now;
    if (kept.length === all.length) return kept;

    const dropped = all.filter((nomination) => !kept.includes(nomination));
    for (const nomination of dropped) cluster.nominations.delete(nomination);
    const stranded = dropped.filter(({ from }) => from === undefined).length;
    if (stranded > 0 && node?.phase === "running") {
      metrics.count("dovetail_steered_pods_total", { outcome: "stranded" }, stranded);
      log.info({ node: node.name, pods: stranded }, "pods did not reach their node, and are planned again");
    }
    if (stateNode?.node && node && node.phase !== "leaving") this.announce(stateNode, node, { dropped, lost, kept });
    cluster.wantPlan();
    return kept;
  }

  /** Tells the listeners of each pod that was stranded. */
  private announce(stateNode: StateNode, node: Node, { dropped, lost, kept }: NominationReview): void {
    const isEmpty = !this.isInUse(stateNode) && !stateNode.evensZones;
    // The nomination of a pod that is being moved also lapses when the move is called off, which is not the node's
    // fault.
    for (const nomination of dropped.filter((each) => each.from === undefined || lost.has(each))) {
      const cause = lost.has(nomination) ? "misfit" : "refused";
      const isUnused = isEmpty && (cause === "refused" || kept.length === 0);
      for (const listener of this.listeners) listener({ pod: nomination.pod, node, cause, isUnused });
    }
  }

  private isInUse({ name }: StateNode): boolean {
    return this.deps.cluster.podsOn(name).some(({ pod }) => !belongsToNode(pod));
  }

  /** Whether the nomination has yet to time out. Its timer restarts for as long as the pod can't be expected to bind. */
  private isAwaited(nomination: Nomination, nodeIsNew: boolean): boolean {
    const now = this.deps.clock.now();
    if (nomination.from !== undefined) {
      if (this.deps.cluster.pods.get(nomination.pod.id)?.finished !== false) return now < nomination.since + WAIT_MS;
      nomination.since = now;
      return this.deps.cluster.isLeaving(nomination.from);
    }
    if (nodeIsNew) nomination.since = now;
    const waited = now - nomination.since;
    const progressing = now - this.progressAt < PROGRESS_MS;
    // Under a topology spread, the scheduler may not bind the pod until another zone's node is up.
    const needsOthers = dependsOnOthers(nomination.pod.shape) && now - this.startingAt < WAIT_MS;
    // A gang's scheduler binds none of its pods until the last of their nodes is up.
    if (nomination.pod.gang && now - this.startingAt < WAIT_MS && waited < MAX_GANG_WAIT_MS) return true;
    return waited < WAIT_MS || (waited < MAX_WAIT_MS && (progressing || needsOthers));
  }

  /** A node stays reserved until the pods that have tolerations are bound. It is then opened for any bare Pods. */
  private staysReserved(key: string, nominations: readonly Nomination[]): boolean {
    const now = this.deps.clock.now();
    const pending = nominations.filter(({ from }) => from === undefined);
    if (pending.length > 0) return pending.some(isSteerable);
    // Even a little open room could draw a spread pod from its planned zone, and strand its siblings.
    const awaited = nominations.length > 0 || now - this.spreadingAt <= RECHECK_MS;
    return awaited && now < (this.reservedUntil.get(key) ?? 0);
  }

  /** Under `nodeTaintsPolicy: Honor`, a topology spread would leave out every node that is reserved for other pods. */
  private canSteer(nominations: readonly Nomination[]): boolean {
    const resists = ({ pod, unsteerable }: Nomination): boolean =>
      unsteerable === true || pod.shape.spreads.some(({ honorsTaints }) => honorsTaints);
    return this.tolerations.enabled() && !nominations.some(resists);
  }

  private awaitsToleration(nomination: Nomination): boolean {
    const record = this.deps.cluster.pods.get(nomination.pod.id);
    if (!record || nomination.from !== undefined || !isSteerable(nomination)) return false;
    return !record.reservations.includes(reservationOf(nomination.to));
  }
}

function dependsOnOthers({ spreads, affinity }: PodShape): boolean {
  return spreads.length + affinity.length > 0;
}

/**
 * The nominations whose pods no longer fit on a node, because it turned out smaller than planned or otherwise different, or
 * other pods took the room. The room of pods that are being deleted counts as free.
 */
export function misfits(
  cluster: Cluster,
  stateNode: StateNode,
  node: Node,
  nominations: readonly Nomination[],
): Nomination[] {
  // Until a new leader has its instance types, it can't tell what a starting node will be.
  if (nominations.length === 0 || (node.phase === "starting" && stateNode.provider?.ready === false)) return [];
  const bound = cluster.podsOn(stateNode.name).map((record) => cluster.podOf(record));
  const staying = [...bound.filter(({ deletedAt }) => deletedAt === undefined), ...cluster.awaitedOn(stateNode, node)];
  const labels = withLabel(node.labels, NODE_NAME_FIELD, node.name);
  const taints = withoutTaints(node.taints, RESERVED_TAINT_KEY);
  let used = sum(staying.map(({ shape }) => shape.requests));
  const byPriority = nominations.toSorted((a, b) => b.pod.shape.priority - a.pod.shape.priority);
  const mounting = staying.filter(({ volumes }) => volumes.length > 0);
  const overDevices = new DeviceQueue(cluster, node).misfits(byPriority);
  return byPriority.filter((nomination) => {
    const { pod } = nomination;
    const { shape } = successorOf(pod);
    if (overDevices.includes(nomination)) return true;
    const next = sum([used, shape.requests]);
    const asked = Object.fromEntries(Object.entries(next).filter(([name]) => (shape.requests[name] ?? 0) > 0));
    if (lacking(asked, node.allocatable) || blockingTaint(shape.tolerations, taints)) return true;
    if (!wantsNode(shape, labels)) return true;
    const isOverLimit = ({ driver }: Volume): boolean =>
      attachments([...mounting, pod], driver) > (node.volumeLimits?.[driver] ?? Infinity);
    if (pod.volumes.some(isOverLimit)) return true;
    if (pod.volumes.length > 0) mounting.push(pod);
    used = next;
    return false;
  });
}
