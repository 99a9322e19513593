import { nodeClassFinalizer } from "../../api/schema/names.js";
import type { Cloud } from "../../cloud/cloud.js";
import { hasStatus } from "../../kube/api.js";
import type { Notice } from "../../kube/events.js";
import { addFinalizer, removeFinalizer } from "../../kube/finalizers.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import type { InstanceType } from "../../model/instance-type.js";
import { CAPACITY_TYPE } from "../../model/labels.js";
import { nodeTemplates } from "../../model/node-option.js";
import { type LoopDeps, workOn } from "../loop.js";
import { readiness, setConditions } from "../set-conditions.js";
import type { Stored } from "../state/caches.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import type { NodePools } from "./node-pools.js";
import { stamp } from "./stamp.js";

interface NodeClassesDeps extends LoopDeps, Uses<"kube" | "events"> {
  readonly cluster: Cluster;
  readonly cloud: Cloud;
  readonly nodePools: NodePools;
}

const REFRESH_MS = MINUTE;
const UNREADY_REFRESH_MS = 15 * SECOND;

/** Keeps each NodeClass's status, hash and instance types current, and keeps the NodeClass while it has claims. */
export function nodeClasses(deps: NodeClassesDeps): Promise<void> {
  const { cluster, nodePools, signal } = deps;
  const queue = workOn(deps, "nodeclass", (name) => reconcile(deps, name), { concurrency: 10 });
  cluster.nodeClasses.subscribe((name, nodeClass) => {
    if (!nodeClass || nodeClass.metadata.deletionTimestamp || !nodePools.catalogs.wasTried(nodeClass)) queue.add(name);
  });
  cluster.claims.subscribe((_name, claim, previous) => {
    const name = (claim ?? previous)?.spec.nodeClassRef.name ?? "";
    const drewOnStock = isReserved(claim) !== isReserved(previous);
    if (drewOnStock || (!claim && cluster.nodeClasses.get(name)?.metadata.deletionTimestamp))
      queue.addAfter(name, SECOND / 2);
  });
  for (const name of cluster.nodeClasses.keys()) queue.add(name);
  return queue.run(signal);
}

function isReserved(claim: Stored | undefined): boolean {
  return claim?.metadata.labels?.[CAPACITY_TYPE] === "reserved";
}

async function reconcile(deps: NodeClassesDeps, name: string): Promise<number | undefined> {
  const {
    cluster,
    nodePools: { catalogs },
  } = deps;
  const nodeClass = cluster.nodeClasses.get(name);
  if (!nodeClass) {
    catalogs.forget(name);
    return undefined;
  }
  if (nodeClass.metadata.deletionTimestamp) return finalize(deps, nodeClass);
  const revision = catalogs.revision;
  try {
    return await refresh(deps, nodeClass);
  } catch (error) {
    // After a conflict it is tried again at once, so there is nothing to conclude.
    if (hasStatus(error, 409)) throw error;
    catalogs.failed(nodeClass, messageOf(error));
    tell(deps, nodeClass, { type: "Warning", reason: "NodeClassResolutionError", message: messageOf(error) });
    throw error;
  } finally {
    if (catalogs.revision !== revision) cluster.wantPlan();
  }
}

async function refresh(deps: NodeClassesDeps, stored: Stored): Promise<number> {
  const {
    kube,
    cloud,
    cluster,
    nodePools: { catalogs },
  } = deps;
  const kind = cloud.nodeClassKind;
  const finalizer = addFinalizer(stored.metadata, nodeClassFinalizer(kind));
  let nodeClass = finalizer ? await kube.patch<Stored>(kind, stored.metadata, finalizer) : stored;
  const { status, conditions, annotations = {} } = await cloud.resolve(nodeClass, allowedByPools(deps, stored));
  const claims = cluster.claims.byIndex("nodeClass", stored.metadata.name);
  nodeClass = await stamp(deps, nodeClass, { kind, scheme: cloud.nodeClassHash, annotations, claims });
  nodeClass = await setConditions(deps, kind, nodeClass, [...conditions, readiness(conditions)], status);

  const unmet = conditions.find((condition) => condition.status !== "True");
  if (!unmet) {
    catalogs.found(nodeClass, await cloud.catalog(nodeClass));
    return REFRESH_MS;
  }
  catalogs.refused(nodeClass, `${unmet.type} is ${unmet.status}${unmet.message ? ` (${unmet.message})` : ""}`);
  return UNREADY_REFRESH_MS;
}

/** Whether any valid pool of the NodeClass may launch a type. */
function allowedByPools(
  { cluster, nodePools }: NodeClassesDeps,
  { metadata }: Stored,
): (type: InstanceType) => boolean {
  const pools = [...nodePools.configured.pools.values()].filter(
    ({ name }) => cluster.nodePools.get(name)?.stored.spec.template.spec.nodeClassRef.name === metadata.name,
  );
  return (type) => pools.some((pool) => nodeTemplates({ ...pool, instanceTypes: [type] }).length > 0);
}

async function finalize(deps: NodeClassesDeps, nodeClass: Stored): Promise<number | undefined> {
  const { kube, cloud, cluster } = deps;
  const kind = cloud.nodeClassKind;
  const { metadata } = nodeClass;
  const patch = removeFinalizer(metadata, nodeClassFinalizer(kind));
  if (!patch) return undefined;
  const claims = cluster.claims.byIndex("nodeClass", metadata.name).map((claim) => claim.metadata.name);
  if (claims.length > 0) {
    const message = `Waiting for ${claims.length} NodeClaims to end, such as ${claims.slice(0, 5).join(", ")}`;
    tell(deps, nodeClass, { type: "Normal", reason: "WaitingOnNodeClaimTermination", message, dedupeKey: "" });
    return 10 * MINUTE;
  }
  await cloud.release(nodeClass);
  await kube.patch(kind, metadata, patch);
}

function tell({ cloud, events }: NodeClassesDeps, { metadata }: Stored, event: Omit<Notice, "kind" | "object">): void {
  events.record({ kind: cloud.nodeClassKind, object: metadata, dedupeMs: 30 * MINUTE, ...event });
}
