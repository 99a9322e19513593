/** A standalone NodeClaim is one that a person wrote, with no NodePool. It is launched from its NodeClass alone. */
import { optionsOf } from "../../api/node/merge.js";
import { toPool } from "../../api/pool/pool.js";
import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import { nodePoolSchema } from "../../api/schema/node-pool.js";
import type { Cloud } from "../../cloud/cloud.js";
import type { KubeApi } from "../../kube/api.js";
import { findCondition } from "../../kube/conditions.js";
import { isCloudLabel, NODE_POOL } from "../../model/labels.js";
import type { Pool } from "../../model/pool.js";
import { alters } from "../edit.js";
import type { NodePools } from "../pools/node-pools.js";
import type { Stored } from "../state/caches.js";
import type { Cluster } from "../state/cluster.js";

interface StandaloneDeps {
  readonly kube: KubeApi;
  readonly cluster: Cluster;
  readonly cloud: Cloud;
  readonly nodePools: NodePools;
}

/** Clouds know their instances by a pool tag that isn't empty. No NodePool can have this name. */
const STANDALONE_POOL = "_standalone";

/** Whether the NodeClaim belongs to no NodePool. */
export function isStandalone({ metadata }: NodeClaim): boolean {
  return !metadata.labels?.[NODE_POOL];
}

/** What a claim is launched from: its NodePool, or for a standalone claim a pool of its own, with no limits. */
export function launchPoolOf(
  { cluster, nodePools }: Pick<StandaloneDeps, "cluster" | "nodePools">,
  claim: NodeClaim,
): Pool | undefined {
  if (!isStandalone(claim)) return nodePools.configured.pools.get(claim.metadata.labels?.[NODE_POOL] ?? "");
  const { name } = claim.spec.nodeClassRef;
  const nodeClass = cluster.nodeClasses.get(name);
  const disruption = nodePoolSchema.shape.spec.shape.disruption.parse(undefined);
  const pool = toPool(
    { metadata: { name: STANDALONE_POOL }, spec: { template: { spec: claim.spec }, disruption } },
    nodePools.catalogs.typesOf(name) ?? [],
  );
  const { [NODE_POOL]: _, ...labels } = pool.labels;
  return { ...pool, labels, blocked: nodePools.catalogs.problemOf(name, nodeClass) ?? statedProblem(nodeClass) };
}

/** No plan has vouched for a standalone claim, so the NodeClass's own status has a say too. */
function statedProblem(nodeClass: Stored | undefined): string | undefined {
  const ready = findCondition(nodeClass?.status?.conditions, "Ready");
  return ready?.status === "False"
    ? `its NodeClass ${nodeClass?.metadata.name} is not ready: ${ready.message || ready.reason}`
    : undefined;
}

/** A claim and its NodeClass are often applied together, and their watches keep no common order. */
export async function isNodeClassCached(
  { kube, cloud, cluster }: Pick<StandaloneDeps, "kube" | "cluster" | "cloud">,
  { spec }: NodeClaim,
): Promise<boolean> {
  const { name } = spec.nodeClassRef;
  const live = await kube.get(cloud.nodeClassKind, { name });
  return live?.metadata.resourceVersion === cluster.nodeClasses.get(name)?.metadata.resourceVersion;
}

/** Adds the labels that a plan would have written: the NodeClass's, and a value for each key that only the claim names. */
export async function labelStandalone(
  { kube }: Pick<StandaloneDeps, "kube">,
  claim: NodeClaim,
  pool: Pool,
): Promise<NodeClaim> {
  const [cheapest] = optionsOf(claim, pool);
  const sold = { ...cheapest?.type.labels, ...cheapest?.offering.labels };
  const chosen = Object.entries(cheapest?.labels ?? {}).filter(([key]) => !isCloudLabel(key) && !(key in sold));
  const labels = { ...pool.labels, ...Object.fromEntries(chosen), ...claim.metadata.labels };
  if (!alters(claim.metadata.labels, labels)) return claim;
  const { name, resourceVersion } = claim.metadata;
  return kube.patch<NodeClaim>(NODE_CLAIM_KIND, { name }, { metadata: { resourceVersion, labels } });
}
