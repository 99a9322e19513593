/** Shares a plan's new nodes out among groups that are alike, as `--balance-similar-node-groups` asks. */

import { checkSolution } from "../../check/check.js";
import { lastingRefusal } from "../../check/filter.js";
import { Layout } from "../../check/layout.js";
import { groupBy } from "../../model/group-by.js";
import { HOSTNAME, labelOf, REGION, ZONE } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import { isForSale, type NodeOption, nodeOptions } from "../../model/node-option.js";
import type { GroupSimilarity, PlannedNode, PlanSettings, Solution } from "../../model/plan.js";
import { type Pod, reachesBeyondNode } from "../../model/pod.js";
import { amountOf, type Resources } from "../../model/resources.js";
import type { Snapshot } from "../../model/snapshot.js";

/** Labels that say only which group, zone or template a node has. */
const IDENTITY = /nodegroup|instancegroup|instance-id$|sourceLaunchTemplate|\/eniConfig$|\/zone(-id)?$|^lifecycle$/;

export function balanced(snapshot: Snapshot, solution: Solution, settings: PlanSettings): Solution {
  const likeness = settings.groupChoice?.balance;
  if (!likeness || solution.nodes.length === 0) return solution;
  const options = snapshot.pools.filter(({ group }) => group).flatMap((pool) => nodeOptions(pool).filter(isForSale));
  const sizes = new Map([...groupBy(snapshot.nodes, ({ pool }) => pool)].map(([pool, nodes]) => [pool, nodes.length]));
  const sizeOf = ({ pool }: NodeOption): number => sizes.get(pool.name) ?? 0;
  const grow = ({ pool }: PlannedNode): unknown => sizes.set(pool, (sizes.get(pool) ?? 0) + 1);
  const pods = new Map(snapshot.pods.map((pod) => [pod.id, pod]));
  const podsOf = (node: PlannedNode): Pod[] => node.pods.flatMap((id) => pods.get(id) ?? []);
  const layout = new Layout({ ...snapshot, nodes: [], pods: [] });
  const similar = new Map<NodeOption, NodeOption[]>();

  const originOf = (node: PlannedNode): NodeOption | undefined =>
    podsOf(node).some(dependsOnZone)
      ? undefined
      : options.find(({ pool, offering }) => pool.name === node.pool && offering.zone === node.zone);
  const origins = solution.nodes.map(originOf);
  for (const [index, node] of solution.nodes.entries()) if (!origins[index]) grow(node);
  const nodes = solution.nodes.map((node, index) => {
    const origin = origins[index];
    if (!origin) return node;
    const others = memo(similar, origin, () =>
      options.filter((each) => each.pool !== origin.pool && areAlike(origin, each, likeness)),
    );
    const open = [origin, ...others].filter((each) => sizeOf(each) < amountOf(each.pool.limits, "nodes"));
    const smallest = open.sort((a, b) => sizeOf(a) - sizeOf(b));
    const option = smallest.find((each) => each === origin || blockers(layout, movedTo(node, each), podsOf(node)));
    const chosen = option && option !== origin ? movedTo(node, option) : node;
    grow(chosen);
    return chosen;
  });
  const changed = { ...solution, nodes, pricePerHour: nodes.reduce((price, node) => price + node.pricePerHour, 0) };
  return checkSolution(snapshot, changed, settings).length === 0 ? changed : solution;
}

/** The solver has spread such pods already. */
function dependsOnZone({ shape: { spreads, affinity, antiAffinity, preferences } }: Pod): boolean {
  const preferred = [...preferences.affinity, ...preferences.antiAffinity].map(({ term }) => term);
  const rules = [...spreads, ...affinity, ...antiAffinity, ...preferences.spreads, ...preferred];
  return rules.some(reachesBeyondNode);
}

function movedTo(node: PlannedNode, { pool, type, offering, labels }: NodeOption): PlannedNode {
  const { capacity, allocatable, volumeLimits } = type;
  const { zone, capacityType, pricePerHour } = offering;
  return {
    ...node,
    ...{ pool: pool.name, instanceType: type.name, zone, capacityType, pricePerHour: pricePerHour ?? 0 },
    ...{ labels: { ...labels, [HOSTNAME]: node.name }, taints: pool.taints, capacity, allocatable, volumeLimits },
    alternatives: [],
  };
}

function blockers(layout: Layout, node: PlannedNode, pods: readonly Pod[]): boolean {
  const host = layout.launch(node);
  const fits = pods.every((pod) => {
    if (lastingRefusal(layout, pod, host)) return false;
    layout.bind(pod, host);
    return true;
  });
  layout.removeNode(node.name);
  return fits;
}

/** A group at zero knows fewer of its labels than one with nodes, so only those that both have are compared. */
function areAlike(
  a: NodeOption,
  b: NodeOption,
  { labels, ignoredLabels, memoryRatio, allocatableRatio }: GroupSimilarity,
): boolean {
  const agree = (key: string): boolean => labelOf(a.labels, key) === labelOf(b.labels, key);
  if (labels.length > 0) return labels.every((key) => labelOf(a.labels, key) !== undefined && agree(key));
  const isCompared = (key: string): boolean =>
    Object.hasOwn(b.labels, key) && ![ZONE, REGION, ...ignoredLabels].includes(key) && !IDENTITY.test(key);
  return (
    Object.keys(a.labels).filter(isCompared).every(agree) &&
    areNear(a.type.capacity, b.type.capacity, (name) =>
      name === "memory" ? memoryRatio : name === "cpu" ? 0 : allocatableRatio,
    ) &&
    areNear(a.type.allocatable, b.type.allocatable, () => allocatableRatio)
  );
}

function areNear(a: Resources, b: Resources, ratioOf: (name: string) => number): boolean {
  return Object.keys(a).every((name) => {
    const [ours, theirs] = [amountOf(a, name), b[name] ?? amountOf(a, name)];
    return Math.abs(ours - theirs) <= ratioOf(name) * Math.max(ours, theirs);
  });
}
