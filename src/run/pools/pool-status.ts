import { NODE_POOL_HASH, stampNodePool } from "../../api/hash/node-pool.js";
import { BESIDE_KARPENTER } from "../../api/pool/hand-over.js";
import { NODE_POOL_KIND } from "../../api/schema/kinds.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { NodePool } from "../../api/schema/node-pool.js";
import type { Cloud } from "../../cloud/cloud.js";
import { findCondition, isTrue } from "../../kube/conditions.js";
import { DerivedEach } from "../../model/derived.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import type { Labels } from "../../model/labels.js";
import { nodeTemplates } from "../../model/node-option.js";
import type { Pool } from "../../model/pool.js";
import { formatResources, sum } from "../../model/resources.js";
import { type LoopDeps, workOn } from "../loop.js";
import { type ConditionEdit, readiness, setConditions, verdict } from "../set-conditions.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { type NodePools, poolOf } from "./node-pools.js";
import { stamp } from "./stamp.js";
import { zonalShiftTeller } from "./zonal-shifts.js";

interface PoolStatusDeps extends LoopDeps, Uses<"kube" | "events"> {
  readonly cluster: Cluster;
  readonly nodePools: NodePools;
  readonly cloud: Pick<Cloud, "interruptionWarning">;
}

export const INTERRUPTION_HANDLING = "InterruptionHandling";

/** A burst of changes comes to one write. */
const GATHER_MS = SECOND;
/** Each write to a NodeClaim would have all its pool's nodes added up again. */
const RECOUNT_MS = 20 * SECOND;

/** Keeps each NodePool's hash, conditions and usage current. */
export function poolStatus(deps: PoolStatusDeps): Promise<void> {
  const { cluster, signal } = deps;
  const tellShifts = zonalShiftTeller(deps);
  const work = (name: string): Promise<number | undefined> => {
    tellShifts(name);
    return reconcile(deps, name);
  };
  const queue = workOn(deps, "nodepool.status", work, { concurrency: 4 });
  cluster.nodePools.subscribe((name, pool, previous) => {
    queue.add(name);
    if (pool?.stored.metadata.generation !== previous?.stored.metadata.generation) cluster.wantPlan();
  });
  cluster.claims.subscribe((_name, claim, previous) => {
    const changed = claim ?? previous;
    const isSettled = claim && isTrue(previous?.status?.conditions, "Initialized");
    if (changed) queue.addAfter(poolOf(changed), isSettled ? RECOUNT_MS : GATHER_MS);
  });
  cluster.nodeClasses.subscribe(() => {
    for (const name of cluster.nodePools.keys()) queue.addAfter(name, GATHER_MS);
  });
  for (const name of cluster.nodePools.keys()) queue.add(name);
  return queue.run(signal);
}

async function reconcile(deps: PoolStatusDeps, name: string): Promise<number | undefined> {
  const { cluster, nodePools, events } = deps;
  const { stored, error } = cluster.nodePools.get(name) ?? {};
  if (!stored) return undefined;
  const warn = (reason: string, message: string): void =>
    events.record({
      kind: NODE_POOL_KIND,
      object: stored.metadata,
      type: "Warning",
      reason,
      message,
      dedupeMs: 30 * MINUTE,
    });
  const claims = cluster.claims.byIndex("pool", name);
  const { annotations = {}, warning } = error ? {} : stampNodePool(stored);
  const nodePool = await stamp(deps, stored, { kind: NODE_POOL_KIND, scheme: NODE_POOL_HASH, annotations, claims });
  if (error ?? warning) warn(error ? "ValidationFailed" : "DriftHashUnknown", error ?? warning ?? "");
  const pool = nodePools.configured.pools.get(name);
  if (pool && pool.blocked === undefined && nodeTemplates(pool).length === 0) {
    warn("NoCompatibleInstanceTypes", "No instance type of its NodeClass meets its requirements");
  }

  const nodeClass = cluster.nodeClasses.get(stored.spec.template.spec.nodeClassRef.name);
  // A new leader would otherwise call every pool unready for a moment.
  if (nodeClass && !nodeClass.metadata.deletionTimestamp && !nodePools.catalogs.wasTried(nodeClass)) return GATHER_MS;
  const parts = [verdict("ValidationSucceeded", "NodePoolValidationFailed", error), nodeClassReady(deps, nodePool)];
  await setConditions(
    deps,
    NODE_POOL_KIND,
    nodePool,
    [
      ...parts,
      readiness(parts),
      ...registrationHealth(deps, nodePool),
      ...interruptionHandling(deps, nodePool),
      { type: BESIDE_KARPENTER },
    ],
    {
      nodes: claims.length,
      resources: resourcesOf(cluster, claims, pool),
      nodeClassObservedGeneration: nodeClass?.metadata.generation,
    },
  );
  return MINUTE;
}

/** By a pool's list of claims. */
const totals = new DerivedEach<readonly NodeClaim[], Labels>();

function resourcesOf(cluster: Cluster, claims: readonly NodeClaim[], pool: Pool | undefined): Labels {
  return totals.get(claims, [cluster.nodes.revision, pool], () => {
    const capacities = claims
      .flatMap(({ metadata }) => cluster.stateNode(metadata.name) ?? [])
      .map((stateNode) => cluster.describe(stateNode).capacity);
    return formatResources(sum([{ cpu: 0, memory: 0, pods: 0, nodes: claims.length }, ...capacities]));
  });
}

function nodeClassReady({ cluster, nodePools }: PoolStatusDeps, { spec }: NodePool): ConditionEdit {
  const { name } = spec.template.spec.nodeClassRef;
  const nodeClass = cluster.nodeClasses.get(name);
  return verdict(
    "NodeClassReady",
    nodeClass ? "NodeClassNotReady" : "NodeClassNotFound",
    nodePools.catalogs.problemOf(name, nodeClass),
  );
}

/** What an earlier leader found stands until this one has launched a node. */
function registrationHealth({ nodePools }: PoolStatusDeps, { metadata, status }: NodePool): ConditionEdit[] {
  const type = "NodeRegistrationHealthy";
  const failure = nodePools.backoff.verdict(metadata.name);
  if (failure !== undefined) return [verdict(type, "RegistrationFailed", failure && `Its last node ${failure}`)];
  return findCondition(status?.conditions, type) ? [] : [{ type, status: "Unknown", reason: "AwaitingReconciliation" }];
}

/** The condition appears only once something has been amiss, and has no part in `Ready`. */
function interruptionHandling(
  { cloud: { interruptionWarning } }: PoolStatusDeps,
  { status }: NodePool,
): ConditionEdit[] {
  const isShown = interruptionWarning || findCondition(status?.conditions, INTERRUPTION_HANDLING);
  return isShown ? [verdict(INTERRUPTION_HANDLING, "NoticesLimited", interruptionWarning)] : [];
}
