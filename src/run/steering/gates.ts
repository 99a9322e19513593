import { MINUTE, SECOND } from "../../model/duration.js";
import type { Node } from "../../model/node.js";
import type { PodShape } from "../../model/pod.js";
import { editNode } from "../edit.js";
import type { Member } from "../source.js";
import { cordonDeadline, isReserved, open, reservationOf, reservedTaint } from "./marks.js";
import { misfits } from "./misfits.js";
import type { Place } from "./places.js";
import type { SteeringContext } from "./steering.js";

/** How long a usable node waits for its DaemonSet pods, and then for its planned ones. */
const WAIT_MS = 30 * SECOND;
/** While the scheduler has bound a planned pod this lately, it is working through them, and the rest wait on. */
const PROGRESS_MS = 10 * SECOND;
const MAX_WAIT_MS = 5 * MINUTE;
const RECHECK_MS = 3 * SECOND;

interface Tolerations {
  enabled(): boolean;
  /** Asks for the pod to be given the toleration of its place. */
  tolerate(place: Place): void;
}

/** Takes each node from our cordon to our reservation to an ordinary node, and drops the places that have lapsed. */
export class Gates {
  /** By member, when it was first seen usable under our cordon. */
  private readonly usableSince = new Map<string, number>();
  /** By member, until when it stays reserved for pods that are not pending yet. */
  private readonly heldUntil = new Map<string, number>();
  private progressAt = 0;
  private startingAt = 0;
  private spreadingAt = 0;

  constructor(
    private readonly context: SteeringContext,
    private readonly tolerations: Tolerations,
  ) {}

  noteProgress(): void {
    this.progressAt = this.context.clock.now();
  }

  async reserve(key: string): Promise<void> {
    const { cluster, clock } = this.context;
    const member = cluster.member(key);
    if (!member?.node || cluster.isLeaving(key) || !this.canSteer(cluster.places.on(key))) return;
    this.heldUntil.set(key, clock.now() + WAIT_MS);
    await editNode(this.context, member.name, (node) =>
      cordonDeadline(node) === undefined ? open(node, reservedTaint(key)) : undefined,
    );
  }

  async reconcile(key: string): Promise<number | undefined> {
    const { cluster } = this.context;
    const member = cluster.member(key);
    const cordoned = cordonDeadline(member?.node) !== undefined;
    const held = cordoned || isReserved(member?.node);
    if (!held && cluster.places.on(key).length === 0) {
      this.usableSince.delete(key);
      this.heldUntil.delete(key);
      return undefined;
    }
    const node = member && cluster.describe(member);
    const places = this.review(key, member, node, cordoned);
    if (!member || !node) return 0;

    const steerable = this.canSteer(places) && node.phase !== "leaving";
    const unsteered = places.filter((place) => place.from === undefined && !this.tolerates(place));
    if (steerable && (held || node.phase === "starting"))
      for (const place of unsteered) this.tolerations.tolerate(place);
    if (!held || (cordoned && this.staysCordoned(member, node, steerable && unsteered.length > 0))) return RECHECK_MS;

    if (cordoned) this.heldUntil.set(key, this.context.clock.now() + WAIT_MS);
    const reserved =
      steerable && node.phase === "running" && this.staysReserved(key, places, cordoned && unsteered.length > 0);
    await editNode(this.context, member.name, (record) => open(record, reserved ? reservedTaint(key) : undefined));
    return RECHECK_MS;
  }

  /** Gives the places that still hold, and has the pods of the others planned again. */
  private review(key: string, member: Member | undefined, node: Node | undefined, cordoned: boolean): Place[] {
    const { cluster, clock, metrics, log } = this.context;
    const now = clock.now();
    const all = cluster.places.on(key);
    const isNew = cordoned || node?.phase === "starting";
    if (isNew && all.length > 0) this.startingAt = now;
    const live = all.filter((place) => this.isAwaited(place, isNew));
    const lost = new Set(member && node && node.phase !== "leaving" ? misfits(cluster, member, node, live) : live);
    const kept = live.filter((place) => !lost.has(place));
    if (kept.some(({ pod, from }) => from === undefined && dependsOnOthers(pod.shape))) this.spreadingAt = now;
    if (kept.length === all.length) return kept;

    const dropped = all.filter((place) => !kept.includes(place));
    for (const place of dropped) cluster.places.delete(place);
    const stranded = dropped.filter(({ from }) => from === undefined).length;
    if (stranded > 0 && node?.phase === "running") {
      metrics.count("dovetail_steered_pods_total", { outcome: "stranded" }, stranded);
      log.info({ node: node.name, pods: stranded }, "pods did not reach their node, and are planned again");
    }
    cluster.wantPlan();
    return kept;
  }

  private isAwaited(place: Place, nodeIsNew: boolean): boolean {
    const now = this.context.clock.now();
    if (place.from !== undefined) {
      if (this.context.cluster.pods.get(place.pod.id)?.finished !== false) return now < place.since + WAIT_MS;
      place.since = now;
      return this.context.cluster.isLeaving(place.from);
    }
    if (nodeIsNew) place.since = now;
    const waited = now - place.since;
    const progressing = now - this.progressAt < PROGRESS_MS;
    // Under a spread, the scheduler may hold it back until another zone's node is up.
    const needsOthers = dependsOnOthers(place.pod.shape) && now - this.startingAt < WAIT_MS;
    return waited < WAIT_MS || (waited < MAX_WAIT_MS && (progressing || needsOthers));
  }

  private staysCordoned(member: Member, node: Node, awaitsTolerations: boolean): boolean {
    const now = this.context.clock.now();
    if (now >= (cordonDeadline(member.node) ?? 0) || !member.node?.unschedulable || node.phase === "leaving")
      return false;
    if (node.phase === "starting") return true;
    const since = this.usableSince.get(member.key) ?? now;
    this.usableSince.set(member.key, since);
    const awaited = awaitsTolerations || this.context.cluster.awaitedOn(member, node).length > 0;
    return awaited && now < since + WAIT_MS;
  }

  private staysReserved(key: string, places: readonly Place[], gaveUpOnTolerations: boolean): boolean {
    const now = this.context.clock.now();
    if (gaveUpOnTolerations) return false;
    if (places.some(({ from }) => from === undefined)) return true;
    // Even a little open room could draw a spread pod from its planned zone, and strand its siblings.
    const awaited = places.length > 0 || now - this.spreadingAt <= RECHECK_MS;
    return awaited && now < (this.heldUntil.get(key) ?? 0);
  }

  /** A spread that honours taints would see no node but the pod's own. */
  private canSteer(places: readonly Place[]): boolean {
    const resists = ({ pod, unsteerable }: Place): boolean =>
      unsteerable === true || pod.shape.spreads.some(({ honorsTaints }) => honorsTaints);
    return this.tolerations.enabled() && !places.some(resists);
  }

  private tolerates({ pod, to }: Place): boolean {
    return this.context.cluster.pods.get(pod.id)?.reservations.includes(reservationOf(to)) ?? true;
  }
}

function dependsOnOthers({ spreads, affinity }: PodShape): boolean {
  return spreads.length + affinity.length > 0;
}
