import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import { TERMINATION_TIMESTAMP } from "../../api/schema/names.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import { hasStatus } from "../../kube/api.js";
import { timestamp } from "../../kube/conditions.js";
import { CAPACITY_TYPE, NODE_POOL } from "../../model/labels.js";
import type { RemovalOptions } from "../capacity-provider.js";
import type { Caches } from "../state/caches.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";

interface DeleteClaimDeps extends Uses<"kube" | "clock" | "log" | "metrics"> {
  readonly cluster: Cluster;
}

type ClaimMetadata = NodeClaim["metadata"];

const ATTEMPTS = 4;

/**
 * Deletes a NodeClaim. Its finalizer then has the node drained and the instance terminated. `reason` is in snake case.
 */
export async function deleteClaim(
  { kube, clock, cluster, metrics, log }: DeleteClaimDeps,
  { metadata }: NodeClaim,
  reason: string,
  { force = false }: RemovalOptions = {},
): Promise<void> {
  const { name, labels = {} } = metadata;
  const asSeen = <T>(write: (seen: ClaimMetadata) => Promise<T>): Promise<T | undefined> =>
    onCached(cluster, metadata, write);
  for (const listener of cluster.removalListeners) listener(name, reason);
  if (force) {
    await asSeen(async ({ annotations = {}, resourceVersion }) => {
      if (Date.parse(annotations[TERMINATION_TIMESTAMP] ?? "") <= clock.now()) return;
      const deadline = { [TERMINATION_TIMESTAMP]: timestamp(clock.now()) };
      await kube.patch(NODE_CLAIM_KIND, { name }, { metadata: { resourceVersion, annotations: deadline } });
    });
  }
  const deleted = await asSeen(async ({ uid, resourceVersion, deletionTimestamp }) => {
    if (!deletionTimestamp) await kube.delete(NODE_CLAIM_KIND, { name, uid }, { resourceVersion });
    return !deletionTimestamp;
  });
  if (!deleted) return;
  const nodepool = labels[NODE_POOL] ?? "";
  log.info({ nodeClaim: name, reason }, "deleted a NodeClaim");
  metrics.count("karpenter_nodeclaims_disrupted_total", {
    reason,
    nodepool,
    capacity_type: labels[CAPACITY_TYPE] ?? "",
    consolidation_policy: cluster.nodePools.get(nodepool)?.value?.spec.disruption.consolidationPolicy ?? "",
    termination_mode: force ? "forceful" : "graceful",
  });
}

/**
 * Makes a write that is conditional on the claim's version, so that it fails if it arrives after another leader has taken
 * over. A retry passes the Lease's check again. Gives undefined if the claim is gone.
 */
async function onCached<T>(
  { claims }: Pick<Caches, "claims">,
  { name, uid }: ClaimMetadata,
  write: (seen: ClaimMetadata) => Promise<T>,
): Promise<T | undefined> {
  for (let attempt = 1; ; attempt++) {
    const seen = claims.get(name)?.metadata;
    if (!seen || seen.uid !== uid) return undefined;
    try {
      return await write(seen);
    } catch (error) {
      if (!hasStatus(error, 404, 409) || attempt === ATTEMPTS) throw error;
      await claims.refresh({ name });
    }
  }
}
