/** What must hold once the faults have stopped and the cluster has had its time. */
import { Inventory } from "../../src/api/inventory.js";
import { readNodePool, toPool } from "../../src/api/pool/pool.js";
import { assemble } from "../../src/api/snapshot.js";
import { explainer } from "../../src/check/explain.js";
import { isTrue } from "../../src/kube/conditions.js";
import { DEFAULT_PLAN_SETTINGS } from "../../src/model/plan.js";
import { subtract } from "../../src/model/resources.js";
import type { NodeObject, PodObject } from "../../src/sim/objects.js";
import type { Scene } from "./mishaps.js";
import { isMovable } from "./referee.js";

const OUR_TAINT = /^(karpenter|dovetail)\.sh\//;

/** Everything that is still unfinished. */
export function looseEnds(scene: Scene): string[] {
  return [...leaks(scene), ...marks(scene), ...waitingPods(scene)];
}

function leaks(scene: Scene): string[] {
  const { world, referee } = scene;
  const claims = world.cluster.all("NodeClaim");
  const running = referee.ours();
  const orphans = running.filter(({ providerId }) => !claims.some(({ status }) => status?.providerID === providerId));
  const unfinished = claims.flatMap(({ metadata: { name, deletionTimestamp }, status }) => {
    if (!running.some(({ providerId }) => providerId === status?.providerID))
      return `leak: the claim ${name} has no instance`;
    if (deletionTimestamp)
      return isHeld(scene, status.nodeName) ? [] : `leak: the claim ${name} is still being deleted`;
    const usable = isTrue(status.conditions, "Initialized") && world.cluster.find("Node", status.nodeName);
    return usable ? [] : `leak: the claim ${name} has no usable node`;
  });
  const ghosts = world.cluster
    .all<NodeObject>("Node")
    .filter(
      ({ spec }) =>
        spec.providerID.startsWith("kwok:") && !running.some(({ providerId }) => providerId === spec.providerID),
    );
  return [
    ...orphans.map(({ id }) => `leak: the instance ${id} has no claim`),
    ...ghosts.map(({ metadata }) => `leak: the node ${metadata.name} has no instance`),
    ...unfinished,
  ];
}

/** A drain rightly waits for a pod that is protected. */
function isHeld({ world: { cluster } }: Scene, node: string): boolean {
  const isProtected = (pod: PodObject) =>
    pod.metadata.annotations?.["karpenter.sh/do-not-disrupt"] || cluster.budgets.refusal(pod);
  return cluster.all<PodObject>("Pod").some((pod) => pod.spec.nodeName === node && isMovable(pod) && isProtected(pod));
}

function marks({ world: { cluster } }: Scene): string[] {
  const draining = cluster
    .all("NodeClaim")
    .flatMap(({ metadata, status }) => (metadata.deletionTimestamp ? status?.nodeName : []));
  return cluster
    .all<NodeObject>("Node")
    .filter(({ metadata }) => !draining.includes(metadata.name))
    .flatMap(({ metadata: { name }, spec: { taints = [], unschedulable } }) => [
      ...taints.filter(({ key }) => OUR_TAINT.test(key)).map(({ key }) => `taint: ${name} still has ${key}`),
      ...(unschedulable ? [`taint: ${name} is still cordoned`] : []),
    ]);
}

/** A pod is placeable if `check/` finds a pool that could launch a node for it, at the node's true size. */
function waitingPods({ world, scenario }: Scene): string[] {
  if (!world.pendingPods().some(isMovable)) return [];
  const types = scenario.types.map((type) => ({
    ...type,
    allocatable: subtract(type.allocatable, { memory: scenario.missingMemory.get(type.name) ?? 0 }),
  }));
  const inventory = new Inventory();
  for (const kind of ["Pod", "Node", "NodeClaim", "DaemonSet"])
    for (const object of world.cluster.all(kind)) inventory.add(object, kind);
  const pools = world.cluster.all("NodePool").map((pool) => toPool(readNodePool(pool), types));
  const { snapshot } = assemble(inventory, pools);
  const refusals = explainer(snapshot, { nodes: [], existingNodes: [] }, DEFAULT_PLAN_SETTINGS);
  return snapshot.pods
    .filter((pod) => pod.nodeName === undefined && refusals(pod).length < pools.length)
    .map(({ id }) => `pending: ${id} could have a node`);
}
