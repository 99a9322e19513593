/** Why a claim has drifted, in Karpenter's words and order. */

import { NODE_POOL_HASH } from "../../api/hash/node-pool.js";
import { hasDrifted } from "../../api/hash/stamp.js";
import { offeringOf } from "../../api/node/offering.js";
import type { NodeRecord } from "../../api/node/record.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { NodePool } from "../../api/schema/node-pool.js";
import { withStableLabels } from "../../api/selector.js";
import type { Cloud, NodeClass } from "../../cloud/cloud.js";
import type { Clock } from "../../host/clock.js";
import { HOUR } from "../../model/duration.js";
import type { InstanceType } from "../../model/instance-type.js";
import { INSTANCE_TYPE } from "../../model/labels.js";
import type { Pool } from "../../model/pool.js";
import { matches } from "../../model/requirement.js";
import { launchedOf, reachedAt } from "./status.js";

interface DriftReasonDeps {
  readonly clock: Clock;
  readonly cloud: Cloud;
}

export function poolDrift({ metadata }: NodeClaim, nodePool: NodePool, pool: Pool): string | undefined {
  if (hasDrifted(NODE_POOL_HASH, nodePool.metadata.annotations, metadata.annotations)) return "NodePoolDrifted";
  return matches(pool.requirements, withStableLabels(metadata.labels ?? {})) ? undefined : "RequirementsDrifted";
}

/** It rejects where the cloud can't tell. */
export async function classDrift(
  { cloud, clock }: DriftReasonDeps,
  { claim, node }: { readonly claim: NodeClaim; readonly node?: NodeRecord },
  nodeClass: NodeClass,
  types: readonly InstanceType[],
): Promise<string | undefined> {
  const { annotations, labels } = claim.metadata;
  if (cloud.nodeClassHash && hasDrifted(cloud.nodeClassHash, nodeClass.metadata.annotations, annotations))
    return "NodeClassDrift";
  const instanceType = labels?.[INSTANCE_TYPE];
  const isWithdrawn =
    instanceType !== undefined && types.length > 0 && !offeringOf(types, { [INSTANCE_TYPE]: instanceType });
  if (isWithdrawn && clock.now() >= reachedAt(claim) + HOUR) return "InstanceTypeNotFound";
  return cloud.drift({ ...launchedOf(claim), kubeletVersion: node?.kubeletVersion }, nodeClass);
}
