import type { NodeRecord } from "../../api/node/record.js";
import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import { nodeClassLabel, TERMINATION_FINALIZER, TERMINATION_TIMESTAMP } from "../../api/schema/names.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { Cloud, Instance } from "../../cloud/cloud.js";
import { ForeignInstanceError } from "../../cloud/foreign-instance.js";
import type { Log } from "../../host/log.js";
import { hasStatus } from "../../kube/api.js";
import { isTrue, timestamp } from "../../kube/conditions.js";
import { hasFinalizer, removeFinalizer } from "../../kube/finalizers.js";
import { NODE } from "../../kube/kinds.js";
import { MINUTE, parseDuration, SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { CAPACITY_TYPE, NODE_POOL, ZONE } from "../../model/labels.js";
import type { StateNode } from "../capacity-provider.js";
import { editNode } from "../edit.js";
import { clusterUidOf } from "../identity.js";
import { type ConditionEdit, setConditions } from "../set-conditions.js";
import type { DrainDeps, DrainProgress } from "../termination/drain.js";
import { advanceRemoval, type NodeRemoval } from "../termination/termination.js";
import { attemptOf } from "./annotations.js";
import { InstanceListing } from "./instance-listing.js";
import { warn } from "./status.js";

interface FinalizerDeps extends DrainDeps {
  readonly log: Log;
  readonly cloud: Cloud;
}

/** Lets the scheduler see the taint, and a pod that it had already sent arrive. */
const MIN_DRAIN_MS = 5 * SECOND;
const RETRY_MS = 3 * SECOND;
/** A cloud may show a new instance to no call for this long. */
const INVISIBLE_MS = MINUTE;

/** Removes the node of a NodeClaim or a Node that is being deleted, and lifts their finalizers once its instance is gone. */
export class Finalizer {
  private readonly listing: InstanceListing;

  constructor(private readonly deps: FinalizerDeps) {
    this.listing = new InstanceListing(deps);
  }

  async advance({ claim, node }: StateNode): Promise<number | undefined> {
    const { kube, cluster } = this.deps;
    if (!claim) return node && this.endUnclaimed(node);
    if (!claim.metadata.deletionTimestamp) return kube.delete(NODE_CLAIM_KIND, claim.metadata).then(() => 0);
    if (!hasFinalizer(claim.metadata, TERMINATION_FINALIZER)) return undefined;
    if (node && !node.metadata.deletionTimestamp && hasFinalizer(node.metadata, TERMINATION_FINALIZER)) {
      await kube.delete(NODE, node.metadata);
    }
    let current = await this.withDeadline(claim);
    const isDrained = isTrue(current.status?.conditions, "InstanceTerminating");
    const { stage } = await advanceRemoval(this.deps, {
      ...this.drainOf(isDrained ? undefined : node, deletedAt(claim)),
      deadline: deadlineOf(current),
      report: async (progress) => {
        current = await setConditions(this.deps, NODE_CLAIM_KIND, current, conditionsOf(progress));
      },
      terminate: async () => ({ stage: (await this.endInstance(current)) ? "gone" : "terminating" }),
    });
    if (stage === "draining") return RETRY_MS;
    const isEnded = stage === "gone";
    if (isEnded && node && !isReleased(node)) await this.dropNode(node);
    // Another finalizer may keep the Node. Its NodeClaim then stays, to say that it no longer counts against a budget.
    if (isEnded && !(node && cluster.nodes.get(node.metadata.name)))
      return this.dropClaim(current).then(() => undefined);
    await setConditions(this.deps, NODE_CLAIM_KIND, current, [{ type: "InstanceTerminating", status: "True" }]);
    return isEnded ? MINUTE : 5 * SECOND;
  }

  /** A Node whose claim was removed past its finalizer. */
  private async endUnclaimed(node: NodeRecord): Promise<number | undefined> {
    if (!hasFinalizer(node.metadata, TERMINATION_FINALIZER) || !this.isOurKind(node)) return undefined;
    const { providerId = "" } = node;
    const { stage } = await advanceRemoval(this.deps, {
      ...this.drainOf(node, deletedAt(node)),
      terminate: async () => ({
        stage: (await this.listing.has(providerId)) ? await this.terminate(providerId) : "gone",
      }),
    });
    if (stage !== "gone") return stage === "draining" ? RETRY_MS : 5 * SECOND;
    await this.dropNode(node);
  }

  /** Another Karpenter, such as that of EKS Auto Mode, puts the same finalizer on its own nodes. */
  private isOurKind({ metadata }: NodeRecord): boolean {
    return nodeClassLabel(this.deps.cloud.nodeClassKind) in metadata.labels;
  }

  /** A deletion can't be undone, so its removal has no timeouts. */
  private drainOf(node: NodeRecord | undefined, since: number): Omit<NodeRemoval, "terminate"> {
    return {
      node,
      notBefore: () => since + MIN_DRAIN_MS,
      isInstanceGone: () => this.listing.isGone(node?.providerId ?? ""),
    };
  }

  /** True once it is gone. */
  private async endInstance(claim: NodeClaim): Promise<boolean> {
    const { clock } = this.deps;
    const { providerID } = claim.status ?? {};
    const attempt = attemptOf(claim);
    try {
      const state = providerID && (await this.endNamed(claim, providerID));
      if (state === "terminating") return false;
      if (state === "gone" || !attempt) return true;
      const ids = await this.madeFor(claim, attempt.token);
      const states = await Promise.all(ids.map((id) => this.terminate(id)));
      if (states.includes("terminating")) return false;
      // Collection would find an instance that shows up later, but until then the limits wouldn't count it.
      return ids.length > 0 || clock.now() >= deletedAt(claim) + INVISIBLE_MS;
    } catch (error) {
      warn(this.deps, claim, "FailedTermination", messageOf(error));
      throw error;
    }
  }

  private terminate(providerId: string): Promise<"terminating" | "gone"> {
    const { cloud, cluster } = this.deps;
    return cloud.terminate(providerId, clusterUidOf(cluster));
  }

  /** An instance that isn't provably ours is left running, and its NodeClaim can go. */
  private async endNamed(claim: NodeClaim, providerId: string): Promise<"terminating" | "gone" | "foreign"> {
    try {
      return await this.terminate(providerId);
    } catch (error) {
      if (!(error instanceof ForeignInstanceError)) throw error;
      const message = `The NodeClaim is deleted, but no instance is terminated for its provider ID: ${error.message}`;
      warn(this.deps, claim, "ForeignInstance", message);
      this.deps.log.warn({ nodeClaim: claim.metadata.name, providerId }, "left an instance that isn't ours");
      return "foreign";
    }
  }

  /** The instances of a launch that the claim's status doesn't name. The claims of one batch share a token. */
  private async madeFor(claim: NodeClaim, token: string): Promise<string[]> {
    const { claims } = this.deps.cluster;
    const shared = [...claims.values()].some(
      (other) => !other.status?.providerID && !other.metadata.deletionTimestamp && attemptOf(other)?.token === token,
    );
    const isOwn = (instance: Instance): boolean =>
      instance.claim ? instance.claim === claim.metadata.name : instance.token === token && !shared;
    const ids = (await this.listing.list()).filter(isOwn).map(({ providerId }) => providerId);
    return ids.filter((id) => claims.byIndex("providerId", id).length === 0);
  }

  private async withDeadline(claim: NodeClaim): Promise<NodeClaim> {
    const graceMs = parseDuration(claim.spec.terminationGracePeriod ?? "");
    if (graceMs === undefined || deadlineOf(claim) !== undefined) return claim;
    const { name, resourceVersion } = claim.metadata;
    const deadline = timestamp(deletedAt(claim) + graceMs);
    warn(this.deps, claim, "TerminationGracePeriodExpiring", `All pods will be deleted by ${deadline}`);
    const metadata = { resourceVersion, annotations: { [TERMINATION_TIMESTAMP]: deadline } };
    return this.deps.kube.patch(NODE_CLAIM_KIND, { name }, { metadata });
  }

  private async dropNode(node: NodeRecord): Promise<void> {
    const { kube, clock, metrics, log, cluster } = this.deps;
    const { name, labels, deletionTimestamp } = node.metadata;
    if (!deletionTimestamp) await kube.delete(NODE, node.metadata);
    await editNode(this.deps, name, ({ metadata: { finalizers = [] } }) => ({
      finalizers: finalizers.filter((finalizer) => finalizer !== TERMINATION_FINALIZER),
    }));
    await cluster.nodes.refresh({ name });
    this.listing.forget(node.providerId ?? "");
    const nodepool = labels[NODE_POOL] ?? "";
    metrics.count("karpenter_nodes_terminated_total", { nodepool, zone: labels[ZONE] ?? "" });
    const seconds = deletionTimestamp ? (clock.now() - deletedAt(node)) / SECOND : 0;
    metrics.observe("karpenter_nodes_termination_duration_seconds", { nodepool }, seconds);
    log.info({ node: name }, "terminated a node");
  }

  private async dropClaim({ metadata }: NodeClaim): Promise<void> {
    const { kube, clock, metrics, cluster } = this.deps;
    const {
      [NODE_POOL]: nodepool = "",
      [CAPACITY_TYPE]: capacity_type = "",
      [ZONE]: zone = "",
    } = metadata.labels ?? {};
    try {
      await kube.patch(NODE_CLAIM_KIND, metadata, removeFinalizer(metadata, TERMINATION_FINALIZER) ?? {});
      metrics.count("karpenter_nodeclaims_terminated_total", { nodepool, capacity_type, zone });
      const seconds = (clock.now() - deletedAt({ metadata })) / SECOND;
      metrics.observe("karpenter_nodeclaims_termination_duration_seconds", { nodepool }, seconds);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
    await cluster.claims.refresh(metadata);
    // Its share of the limits is free again.
    cluster.wantPlan();
  }
}

/** Whether only somebody else's finalizer keeps the Node. */
function isReleased({ metadata }: NodeRecord): boolean {
  return metadata.deletionTimestamp !== undefined && !hasFinalizer(metadata, TERMINATION_FINALIZER);
}

function deletedAt({ metadata }: Pick<NodeClaim | NodeRecord, "metadata">): number {
  return Date.parse(metadata.deletionTimestamp ?? "");
}

function deadlineOf({ metadata }: NodeClaim): number | undefined {
  return Date.parse(metadata.annotations?.[TERMINATION_TIMESTAMP] ?? "") || undefined;
}

function conditionsOf({ stage, message }: DrainProgress): ConditionEdit[] {
  if (stage === "pods") return [{ type: "Drained", status: "Unknown", reason: "Draining", message }];
  const detached: ConditionEdit =
    stage === "volumes"
      ? { type: "VolumesDetached", status: "Unknown", reason: "AwaitingVolumeDetachment", message }
      : { type: "VolumesDetached", status: "True" };
  return [{ type: "Drained", status: "True" }, detached];
}
