import { hasDrifted } from "../../api/hash/stamp.js";
import type { Launched } from "../cloud.js";
import { hasExactly } from "../selectors.js";
import type { Blueprint } from "./blueprint.js";
import { ECS_NODE_CLASS_HASH } from "./hash.js";
import type { Parts } from "./parts.js";

/** Karpenter's reasons, in its order. A list that is empty, or a lookup that fails, rejects: it is never drift. */
export async function driftOf(
  { instances }: Parts,
  claim: Launched,
  { metadata, status }: Blueprint,
): Promise<string | undefined> {
  if (hasDrifted(ECS_NODE_CLASS_HASH, metadata.annotations, claim.annotations)) return "NodeClassDrift";
  const { vSwitches, securityGroups } = status ?? {};
  if (!vSwitches?.length || !securityGroups?.length)
    throw new Error(`ECSNodeClass ${metadata.name} has no vSwitches or security groups to compare with`);
  const { InstanceId, SecurityGroupIds, VpcAttributes } = await instances.get(claim.providerId, "last listed");
  const groups = SecurityGroupIds?.SecurityGroupId;
  if (!groups?.length || !VpcAttributes?.VSwitchId) throw new Error(`ECS shows no network for ${InstanceId}`);
  if (!hasExactly(groups, securityGroups)) return "SecurityGroupDrift";
  return vSwitches.some(({ id }) => id === VpcAttributes.VSwitchId) ? undefined : "VSwitchDrift";
}
