import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import type { NodeClaim, NodeClaimStatus } from "../../api/schema/node-claim.js";
import type { Launched } from "../../cloud/cloud.js";
import { findCondition } from "../../kube/conditions.js";
import { type ConditionEdit, readiness, setConditions } from "../set-conditions.js";
import type { Uses } from "../uses.js";

type LifecycleStatusDeps = Uses<"kube" | "clock" | "events">;

const STAGES = ["Launched", "Registered", "Initialized"] as const;
type Stage = (typeof STAGES)[number];

/** Sets one of a NodeClaim's three lifecycle conditions, and `Ready`, which follows from them. */
export function setStage(
  deps: Pick<LifecycleStatusDeps, "kube" | "clock">,
  claim: NodeClaim,
  edit: ConditionEdit & { readonly type: Stage },
  fields?: NodeClaimStatus,
  others: readonly ConditionEdit[] = [],
): Promise<NodeClaim> {
  const stages = STAGES.map((type): ConditionEdit => {
    const {
      status = "Unknown",
      reason = "AwaitingReconciliation",
      message,
    } = findCondition(claim.status?.conditions, type) ?? {};
    return type === edit.type ? edit : { type, status, reason, message };
  });
  return setConditions(deps, NODE_CLAIM_KIND, claim, [...stages, readiness(stages), ...others], fields);
}

/** When it reached a stage or, failing that, was created. */
export function reachedAt({ metadata, status }: NodeClaim, stage?: Stage): number {
  const reached = stage && findCondition(status?.conditions, stage)?.lastTransitionTime;
  return Date.parse(reached ?? metadata.creationTimestamp ?? "");
}

export function warn(
  { events }: Pick<LifecycleStatusDeps, "events">,
  claim: NodeClaim,
  reason: string,
  message: string,
): void {
  events.record({ kind: NODE_CLAIM_KIND, object: claim.metadata, type: "Warning", reason, message });
}

/** The fields of a launched NodeClaim that a cloud reads. */
export function launchedOf({ metadata: { name, labels = {}, annotations = {} }, status }: NodeClaim): Launched {
  return {
    name,
    labels,
    annotations,
    providerId: status?.providerID ?? "",
    imageId: status?.imageID,
    nodeName: status?.nodeName,
  };
}
