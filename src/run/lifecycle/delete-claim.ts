import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import { TERMINATION_TIMESTAMP } from "../../api/schema/names.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import { timestamp } from "../../kube/conditions.js";
import { CAPACITY_TYPE, NODE_POOL } from "../../model/labels.js";
import type { Context } from "../context.js";
import type { Removal } from "../source.js";

/** Its finalizer then has the node drained and the instance ended. `reason` is in snake case. */
export async function deleteClaim(
  { kube, clock, cluster, metrics, log }: Context,
  { metadata }: NodeClaim,
  reason: string,
  { force = false }: Removal = {},
): Promise<void> {
  const { name, uid, labels = {}, annotations = {} } = metadata;
  if (force && !(Date.parse(annotations[TERMINATION_TIMESTAMP] ?? "") <= clock.now())) {
    const deadline = { [TERMINATION_TIMESTAMP]: timestamp(clock.now()) };
    await kube.patch(NODE_CLAIM_KIND, { name }, { metadata: { uid, annotations: deadline } });
  }
  if (metadata.deletionTimestamp) return;
  await kube.delete(NODE_CLAIM_KIND, { name, uid });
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
