/**
 * Removes nodes past their pools' budgets: overdue expiry, repair, maintenance and spot notices. All but the last are
 * under one brake, so that a wrong signal or a fleet of one age can't empty a pool.
 */
import { TERMINATION_TIMESTAMP } from "../../api/schema/names.js";
import type { Cloud, ConditionRule } from "../../cloud/cloud.js";
import { forcedExpiryBlocker } from "../../decide/disruption/expiry.js";
import { decideForced, fifthOf, type Removal } from "../../decide/disruption/forced.js";
import { MINUTE } from "../../model/duration.js";
import type { Blocker } from "../../model/move.js";
import type { Node } from "../../model/node.js";
import { isDeleting, type StateNode } from "../capacity-provider.js";
import { totals } from "../metrics/metrics.js";
import { type NodePools, poolOf } from "../pools/node-pools.js";
import type { Cluster } from "../state/cluster.js";
import { markInterrupted } from "../termination/last-replica.js";
import { healthNoticeOf, ownOffering } from "../termination/notices.js";
import type { Uses } from "../uses.js";
import { tell } from "./marks.js";
import { haltOf } from "./rollout.js";
import { snapshotOf } from "./step-check.js";
import { removalReason } from "./words.js";

interface ForcedDeps extends Uses<"kube" | "clock" | "log" | "settings" | "events" | "metrics"> {
  readonly cluster: Cluster;
  readonly cloud?: Cloud;
  readonly nodePools?: NodePools;
}

/** At most a fifth of a pool, and of the cluster, is forced out in this time. It is about what a replacement needs. */
const BRAKE_WINDOW_MS = 5 * MINUTE;
/** A new leader can't see the removals that its predecessor finished, so it starts with a wait. */
const FIRST_WAIT_MS = MINUTE;
const RECHECK_MS = MINUTE;
/** Each such check lays out the whole cluster, on the main thread. */
const CHECKS_PER_ROUND = 5;

const BRAKE: Blocker = { rule: "brake", message: "a fifth of the nodes have been forced out in the last few minutes" };
const WAITING: Blocker = { rule: "turn", message: "it is waiting for its turn" };

export class ForcedRemovals {
  private readonly rules: readonly ConditionRule[];
  private readonly startsAt: number;
  private recent: { readonly pool?: string; readonly at: number }[];
  /** Why each node's expiry was last blocked, and when that is to be checked again. */
  private readonly expiryBlockers = new Map<string, Blocker & { readonly until: number }>();
  private held: readonly Removal[] = [];
  private checksLeft = 0;

  constructor(private readonly deps: ForcedDeps) {
    const { cloud, settings, cluster, clock, metrics } = deps;
    this.rules = (cloud?.conditionRules ?? []).filter(
      ({ action }) => action !== "repair" || settings.featureGates.NodeRepair,
    );
    this.startsAt = clock.now() + FIRST_WAIT_MS;
    this.recent = [...cluster.claims.values()].map((claim) => ({
      pool: poolOf(claim),
      at: Date.parse(claim.metadata.deletionTimestamp ?? ""),
    }));
    metrics.gauge("dovetail_forced_removals_held", () =>
      totals(
        this.held,
        ({ reason }) => ({ reason: removalReason(reason) }),
        () => 1,
      ),
    );
  }

  /** Gives the time when it may have more to do, if the cluster stays as it is. */
  async advance(): Promise<number> {
    const { cluster, clock } = this.deps;
    const now = clock.now();
    const stateNodes = cluster.stateNodes().filter(({ claim }) => claim);
    const nodes = stateNodes.map((stateNode) => cluster.describe(stateNode));
    const notices = new Map(
      stateNodes.flatMap(({ name, claim }) => {
        const notice = claim && healthNoticeOf(claim);
        return notice ? [[name, notice] as const] : [];
      }),
    );
    const { removals, withheld, wakeAt } = decideForced({ pools: cluster.pools(), nodes }, now, this.rules, notices);
    const pools = new Set(nodes.map(({ pool = "" }) => pool));
    this.recent = this.recent.filter(
      ({ at, pool = "" }) => now < at + BRAKE_WINDOW_MS && (pools.has(pool) || cluster.nodePools.get(pool)),
    );
    for (const [name, { until }] of this.expiryBlockers) if (now > until + RECHECK_MS) this.expiryBlockers.delete(name);
    this.checksLeft = CHECKS_PER_ROUND;
    const held = [...withheld];
    for (const { node, message } of withheld)
      tell(this.deps, node, { type: "Warning", reason: "NodeRepairBlocked", message });
    for (const removal of removals) {
      const stateNode = cluster.stateNode(removal.node);
      if (!stateNode || this.isUnderWay(stateNode, removal)) continue;
      const blocker = this.blockerOf(cluster.describe(stateNode), removal, nodes);
      if (!blocker) await this.remove(stateNode, removal);
      else this.report(removal, blocker, held);
    }
    this.held = held;
    return held.length > 0 ? now : wakeAt;
  }

  /** A drain may be stuck on the very node that is unwell, so repair still forces it. */
  private isUnderWay(stateNode: StateNode, { force }: Removal): boolean {
    const deadline = Date.parse(stateNode.claim?.metadata.annotations?.[TERMINATION_TIMESTAMP] ?? "");
    return isDeleting(stateNode) && (!force || deadline <= this.deps.clock.now());
  }

  private blockerOf(node: Node, { reason }: Removal, nodes: readonly Node[]): Blocker | undefined {
    // The cloud takes such a node whatever we do.
    if (reason === "Interrupted") return undefined;
    if (reason !== "Expired") return this.brake(node, nodes);
    const { cluster } = this.deps;
    return cluster.pause ?? haltOf(cluster, node.pool ?? "") ?? this.brake(node, nodes) ?? this.expiryBlocker(node);
  }

  private brake({ pool }: Node, nodes: readonly Node[]): Blocker | undefined {
    if (this.deps.clock.now() < this.startsAt) return WAITING;
    // Those that are leaving are left out, as their replacements are counted.
    const staying = nodes.filter(({ phase }) => phase !== "leaving");
    const isSpent = (among: (each: { readonly pool?: string }) => boolean): boolean =>
      this.recent.filter(among).length >= Math.max(fifthOf(staying.filter(among).length), 1);
    return isSpent(() => true) || isSpent((each) => (each.pool ?? "") === (pool ?? "")) ? BRAKE : undefined;
  }

  private expiryBlocker(node: Node): Blocker | undefined {
    const { cluster, clock, settings } = this.deps;
    const known = this.expiryBlockers.get(node.name);
    if (known && clock.now() < known.until) return known;
    // A node that was blocked before takes no turn from one that has yet to be checked.
    if (this.checksLeft <= (known ? 1 : 0)) return known ?? WAITING;
    this.checksLeft--;
    const blocker = forcedExpiryBlocker(snapshotOf(cluster), node, settings.plan);
    if (blocker) this.expiryBlockers.set(node.name, { ...blocker, until: clock.now() + RECHECK_MS });
    return blocker;
  }

  private report(removal: Removal, blocker: Blocker, held: Removal[]): void {
    held.push(removal);
    if (blocker === WAITING) return;
    const message = `The node is due for removal (${removal.reason}), and is kept: ${blocker.message}`;
    tell(this.deps, removal.node, { reason: "DisruptionBlocked", message, dedupeMs: 15 * MINUTE });
  }

  private async remove(stateNode: StateNode, { node, reason, message, force }: Removal): Promise<void> {
    const { nodePools, clock, log } = this.deps;
    const pool = stateNode.claim && poolOf(stateNode.claim);
    if (reason !== "Interrupted") this.recent.push({ pool, at: clock.now() });
    else if (stateNode.claim) {
      const soldOutForMs = this.rules.find(({ action }) => action === "interrupt")?.soldOutForMs;
      nodePools?.shortages.setAside(pool ?? "", ownOffering(stateNode.claim, { soldOutForMs, reason: message }));
    }
    await this.deps.cluster.removeNode(node, removalReason(reason), { force });
    if (reason === "Interrupted") await markInterrupted(this.deps, node);
    if (isDeleting(stateNode)) return;
    tell(this.deps, node, { reason: "DisruptionTerminating", message: `Disrupting node (${reason}): ${message}` });
    log.info({ node, reason, cause: message }, "removed a node");
  }
}
