/**
 * Decides which instances with no NodeClaim may be terminated. A cluster's name proves nothing, since it may have been
 * copied, or the controller may be talking to the wrong API server.
 */
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { Instance } from "../../cloud/cloud.js";
import { isOfAnotherCluster } from "../../cloud/foreign-instance.js";
import { attemptOf } from "../lifecycle/annotations.js";

/** Launches leak an instance now and then. More than this at once means that claims were lost, or can't be seen. */
const MAX_ORPHANS = 5;

export type OrphanVerdict = "collect" | "another_cluster" | "unproven" | "too_many";

/** Each follows "the instance". */
export const VERDICT_TEXT: Readonly<Record<Exclude<OrphanVerdict, "collect">, string>> = {
  another_cluster:
    "has this cluster's name, but was launched by another cluster; check the cluster's name and the kubeconfig's context",
  unproven:
    "has this cluster's name and no NodeClaim, and nothing in this cluster shows that it belongs here; check the cluster's name and the kubeconfig's context",
  too_many: `is one of more than ${MAX_ORPHANS} that have no NodeClaim; delete their Nodes, or terminate them in the cloud, if they should go`,
};

export interface OwnershipEvidence {
  readonly clusterUid: string;
  /** Whether a Node of this cluster has the provider id. */
  hasNode(providerId: string): boolean;
  /** Whether this cluster's claims hold, or have held, instances that carry no cluster's UID. */
  readonly adopted: boolean;
}

/** Karpenter's instances carry no UID. Two of its clusters can't share a name, so one that is ours vouches for the rest. */
export function holdsUntagged(instances: readonly Instance[], claims: readonly NodeClaim[]): boolean {
  const held = heldIds(claims);
  return instances.some(({ providerId, clusterUid }) => !clusterUid && held.has(providerId.toLowerCase()));
}

export function judgeOrphans(orphans: readonly Instance[], evidence: OwnershipEvidence): Map<Instance, OrphanVerdict> {
  const { clusterUid, hasNode, adopted } = evidence;
  const isShared = orphans.some((instance) => isOfAnotherCluster(instance, clusterUid));
  const isOurs = (instance: Instance): boolean =>
    instance.clusterUid
      ? !isOfAnotherCluster(instance, clusterUid)
      : hasNode(instance.providerId) || (adopted && !isShared);
  const ours = orphans.filter(isOurs).length > MAX_ORPHANS ? "too_many" : "collect";
  return new Map(
    orphans.map((each) => [each, isOurs(each) ? ours : each.clusterUid ? "another_cluster" : "unproven"] as const),
  );
}

/** A claim whose launch is not settled may yet adopt an instance that has its name or its token. */
export function unclaimed(instances: readonly Instance[], claims: readonly NodeClaim[]): Instance[] {
  const held = heldIds(claims);
  const unsettled = claims.filter(({ status }) => !status?.providerID);
  const names = new Set(unsettled.map(({ metadata }) => metadata.name));
  const tokens = new Set(unsettled.flatMap((claim) => attemptOf(claim)?.token ?? []));
  return instances.filter(
    ({ providerId, claim = "", token = "" }) =>
      !held.has(providerId.toLowerCase()) && !names.has(claim) && !tokens.has(token),
  );
}

/** In lower case, since Azure spells one id in more than one way. */
function heldIds(claims: readonly NodeClaim[]): Set<string | undefined> {
  return new Set(claims.map(({ status }) => status?.providerID?.toLowerCase()));
}
