import { NODE_POOL_HASH, stampNodePool } from "../../api/hash/node-pool.js";
import { type HashScheme, restampClaim } from "../../api/hash/stamp.js";
import { type NodeRecord, readNode } from "../../api/node/record.js";
import { readNodePool, toPool } from "../../api/pool/pool.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import { isTrue } from "../../kube/conditions.js";
import { NODE } from "../../kube/kinds.js";
import { listAll } from "../../kube/list.js";
import { messageOf } from "../../model/errors.js";
import { groupBy } from "../../model/group-by.js";
import type { InstanceType } from "../../model/instance-type.js";
import type { Labels } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import { classDrift, poolDrift } from "../lifecycle/drift-reason.js";
import { poolOf } from "../pools/node-pools.js";
import type { Stored } from "../state/caches.js";
import type { CheckResult, DoctorDeps } from "./check.js";
import { fleetOf, resolutionOf } from "./fleet.js";

/** Each node that would count as drifted once the controller had stamped its pool and resolved its NodeClass. */
export async function checkDrift(deps: DoctorDeps): Promise<CheckResult[]> {
  const { claims } = await fleetOf(deps);
  const nodes = new Map((await listAll(deps.kube, NODE)).map(readNode).map((node) => [node.providerId, node]));
  const results: CheckResult[] = [];
  const doubts: string[] = [];
  for (const claim of claims.filter(({ metadata, status }) => status?.providerID && !metadata.deletionTimestamp)) {
    const node = nodes.get(claim.status?.providerID);
    const reason = await reasonOf(deps, claim, node).catch((error) => void doubts.push(messageOf(error)));
    if (!reason) continue;
    const object = node ? `Node ${node.metadata.name}` : `NodeClaim ${claim.metadata.name}`;
    results.push(
      isTrue(claim.status?.conditions, "Drifted")
        ? { level: "warning", object, message: `has drifted already, and would be replaced: ${reason}` }
        : { level: "error", object, message: `would drift, and be replaced: ${reason}` },
    );
  }
  for (const [cause, { length }] of groupBy(doubts, (doubt) => doubt))
    results.push({ level: "warning", object: `${length} of the nodes`, message: `could not be judged: ${cause}` });
  return results;
}

async function reasonOf(deps: DoctorDeps, stored: NodeClaim, node?: NodeRecord): Promise<string | undefined> {
  const { nodePools, nodeClasses } = await fleetOf(deps);
  const nodePool = nodePools.find(({ metadata }) => metadata.name === poolOf(stored));
  const nodeClass = nodeClasses.find(({ metadata }) => metadata.name === stored.spec.nodeClassRef.name);
  if (!nodePool || !nodeClass) return undefined;
  const { annotations } = stampNodePool(nodePool);
  const pool = toPool(readNodePool(nodePool), []);
  const reason = poolDrift(
    restamped(stored, NODE_POOL_HASH, nodePool, annotations),
    annotated(nodePool, annotations),
    pool,
  );
  if (reason) return reason;
  const cloud = await deps.connect();
  const { resolved, types } = await resolve(deps, nodeClass);
  const claim = restamped(stored, cloud.nodeClassHash, nodeClass, resolved.metadata.annotations);
  return classDrift({ cloud, clock: deps.clock }, { claim, node }, resolved, types);
}

interface NodeClassWithTypes {
  readonly resolved: Stored;
  readonly types: readonly InstanceType[];
}

const known = new WeakMap<Stored, Promise<NodeClassWithTypes>>();

function resolve(deps: DoctorDeps, nodeClass: Stored): Promise<NodeClassWithTypes> {
  return memo(known, nodeClass, async () => {
    const { status, conditions, annotations } = await resolutionOf(deps, nodeClass);
    if (conditions.some((condition) => condition.status !== "True"))
      throw new Error(`their NodeClass ${nodeClass.metadata.name} would not be ready`);
    const resolved = { ...annotated(nodeClass, annotations), status: { ...nodeClass.status, ...status } };
    return { resolved, types: (await (await deps.connect()).catalog(resolved)).types };
  });
}

function restamped(claim: NodeClaim, scheme: HashScheme | undefined, parent: Stored, next: Labels = {}): NodeClaim {
  const marks = { annotations: claim.metadata.annotations, drifted: isTrue(claim.status?.conditions, "Drifted") };
  return annotated(claim, scheme && restampClaim(scheme, parent.metadata.annotations, next, marks));
}

function annotated<T extends Stored>(object: T, more: Labels | undefined): T {
  return { ...object, metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...more } } };
}
