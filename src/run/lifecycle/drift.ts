import { NODE_POOL_HASH, stampNodePool } from "../../api/hash/node-pool.js";
import { hasDrifted } from "../../api/hash/stamp.js";
import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { NodePool } from "../../api/schema/node-pool.js";
import { withStableLabels } from "../../api/selector.js";
import { HOUR, MINUTE, SECOND } from "../../model/duration.js";
import { INSTANCE_TYPE } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Pool } from "../../model/pool.js";
import { matches } from "../../model/requirement.js";
import type { CloudContext } from "../context.js";
import { alters, setConditions } from "../edit.js";
import { workOn } from "../loop.js";
import { poolOf } from "../pools/node-pools.js";
import type { Stored } from "../state/caches.js";
import { launchedOf, reachedAt } from "./status.js";

const RECHECK_MS = 5 * MINUTE;

const stamped = new WeakMap<NodePool, boolean>();

/** Keeps each claim's `Drifted` condition. While anything that it rests on is unknown, the condition stays as it is. */
export function drift(context: CloudContext): Promise<void> {
  const { cluster, signal } = context;
  const queue = workOn(context, "nodeclaim.drift", (name) => reconcile(context, name), {
    concurrency: 10,
    backoff: { baseMs: SECOND, maxMs: RECHECK_MS },
  });
  const recheck = (index: string, name: string): void => {
    for (const { metadata } of cluster.claims.byIndex(index, name)) queue.add(metadata.name);
  };
  cluster.nodePools.subscribe((name, pool, previous) => {
    if (specOf(pool?.stored) !== specOf(previous?.stored)) recheck("pool", name);
  });
  cluster.nodeClasses.subscribe((name) => recheck("nodeClass", name));
  cluster.claims.subscribe((name, claim, previous) => {
    if (claim?.status?.providerID && !previous?.status?.providerID) queue.addAfter(name, 10 * SECOND);
  });
  for (const name of cluster.claims.keys()) queue.add(name);
  return queue.run(signal);
}

function specOf(pool: NodePool | undefined): string {
  return `${pool?.metadata.generation}/${pool?.metadata.annotations?.[NODE_POOL_HASH.annotation]}`;
}

async function reconcile(context: CloudContext, name: string): Promise<number | undefined> {
  const { cluster, nodePools, cloud, log } = context;
  const claim = cluster.claims.get(name);
  if (!claim?.status?.providerID || claim.metadata.deletionTimestamp) return undefined;
  const nodePool = cluster.nodePools.get(poolOf(claim))?.stored;
  const pool = nodePools.configured.pools.get(poolOf(claim));
  if (!nodePool || !pool || !isStamped(nodePool)) return MINUTE;

  let reason = poolDrift(claim, nodePool, pool);
  if (!reason) {
    const nodeClass = cluster.nodeClasses.get(claim.spec.nodeClassRef.name);
    if (!nodeClass || nodePools.catalogs.problemOf(nodeClass.metadata.name, nodeClass))
      return nodePools.ready ? MINUTE : SECOND;
    const launched = { ...launchedOf(claim), kubeletVersion: cluster.member(name)?.node?.kubeletVersion };
    reason = classDrift(context, claim, nodeClass) ?? (await cloud.drift(launched, nodeClass));
  }
  const current = cluster.claims.get(name);
  if (!current) return undefined;
  const written = await setConditions(context, NODE_CLAIM_KIND, current, [
    reason ? { type: "Drifted", status: "True", reason, message: reason } : { type: "Drifted" },
  ]);
  if (written !== current)
    log.info({ nodeClaim: name, reason }, reason ? "a NodeClaim has drifted" : "a NodeClaim no longer drifts");
  return RECHECK_MS;
}

/** A new claim has its pool's new hash a moment before the pool does. */
function isStamped(nodePool: NodePool): boolean {
  return memo(stamped, nodePool, () => !alters(nodePool.metadata.annotations, stampNodePool(nodePool).annotations));
}

function poolDrift({ metadata }: NodeClaim, nodePool: NodePool, pool: Pool): string | undefined {
  if (hasDrifted(NODE_POOL_HASH, nodePool.metadata.annotations, metadata.annotations)) return "NodePoolDrifted";
  return matches(pool.requirements, withStableLabels(metadata.labels ?? {})) ? undefined : "RequirementsDrifted";
}

function classDrift(
  { cloud, nodePools, clock }: CloudContext,
  claim: NodeClaim,
  nodeClass: Stored,
): string | undefined {
  const { annotations, labels } = claim.metadata;
  if (cloud.nodeClassHash && hasDrifted(cloud.nodeClassHash, nodeClass.metadata.annotations, annotations))
    return "NodeClassDrift";
  const types = nodePools.catalogs.typesOf(nodeClass.metadata.name) ?? [];
  const instanceType = labels?.[INSTANCE_TYPE];
  const isWithdrawn =
    instanceType !== undefined && types.length > 0 && !types.some(({ name }) => name === instanceType);
  return isWithdrawn && clock.now() >= reachedAt(claim) + HOUR ? "InstanceTypeNotFound" : undefined;
}
