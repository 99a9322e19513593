/** Tries every plan for a handful of pods. It shares nothing with the solver: `check/` says which plans are valid. */

import { checkSolution, type Fault } from "../../src/check/check.js";
import { labelRefusal } from "../../src/check/rules/node-affinity.js";
import { taintRefusal } from "../../src/check/rules/taints.js";
import { HOSTNAME } from "../../src/model/labels.js";
import { isForSale, type NodeOption, nodeOptions } from "../../src/model/node-option.js";
import { DEFAULT_PLAN_SETTINGS, type Placement, type PlannedNode } from "../../src/model/plan.js";
import { type Pod, selectedKeys } from "../../src/model/pod.js";
import { amountOf, lacking, sum } from "../../src/model/resources.js";
import type { Snapshot } from "../../src/model/snapshot.js";

/** Where faults that more pods may mend prune nothing, five pods have tens of millions of plans. */
const MAX_CHECKS = 100_000;

export interface Search {
  /** The price of the cheapest valid plan that was found. */
  readonly optimum: number;
  /** False if the search was cut short. */
  readonly isExact: boolean;
  /** Absent if none is under the known price. */
  readonly plan?: { readonly nodes: PlannedNode[]; readonly existingNodes: Placement[] };
}

/** Only plans under `known` are tried, and only those that it `accepts` count. */
export function cheapestPlan(
  cluster: Snapshot,
  pods: readonly Pod[],
  known: number,
  accepts: (plan: NonNullable<Search["plan"]>) => boolean = () => true,
): Search {
  const shapes = cluster.pods.filter(({ nodeName }) => !nodeName).map(({ shape }) => shape);
  const options = cluster.pools.flatMap((pool) => nodeOptions(pool, shapes)).filter(isForSale);
  options.sort((a, b) => priceOf(a) - priceOf(b));
  // A pod that waits for its affinity isn't bound, which would hide its other faults.
  const unbound = (pod: Pod): Pod => (pod.nodeName ? pod : { ...pod, shape: { ...pod.shape, affinity: [] } });
  const loose = { ...cluster, pods: cluster.pods.map(unbound) };
  const keys = [...selectedKeys([...cluster.pods, ...cluster.daemonSets].map(({ shape }) => shape))];
  // Every node that could hold a set of the pods, cheapest first, by the set's bit mask.
  const homes = Array.from({ length: 2 ** pods.length }, (_, mask) => {
    const group = pods.filter((_, at) => mask & (1 << at));
    const ids = group.map(({ id }) => id);
    const running = cluster.nodes.filter((node) => mayHold(node, group)).map(({ name }) => ({ name, pods: ids }));
    const launched = options
      .filter(({ offering }) => (offering.pricePerHour ?? 0) < known)
      .map((option) => nodeOf(option, `new-${mask}`, ids))
      .filter((node) => mayHold(node, group));
    return { running, launched: undominated(loose, keys, launched) };
  });
  let best = known;
  let plan: Search["plan"];
  let checks = 0;
  const visit = (left: number, nodes: PlannedNode[], existingNodes: Placement[], price: number): void => {
    if (++checks > MAX_CHECKS) return;
    const faults = checkSolution(cluster, { nodes, existingNodes }, DEFAULT_PLAN_SETTINGS);
    if (left === 0 && faults.length === 0 && accepts({ nodes, existingNodes }))
      [best, plan] = [price, { nodes, existingNodes }];
    if (!faults.every(mayMend)) return;
    // Each node takes the first pod that is left, so no plan is met twice.
    for (const mask of homes.keys())
      if ((mask & left) === mask && (mask & left & -left) !== 0) house(mask, left - mask, nodes, existingNodes, price);
  };
  const house = (mask: number, left: number, nodes: PlannedNode[], existingNodes: Placement[], price: number): void => {
    const { running = [], launched = [] } = homes[mask] ?? {};
    const isUnderBest = (added: number): boolean => price + added + (floors[left] ?? 0) < best - 1e-9;
    for (const host of running.filter((it) => !existingNodes.some(({ name }) => name === it.name)))
      if (isUnderBest(0)) visit(left, nodes, [...existingNodes, host], price);
    for (const node of launched)
      if (isUnderBest(node.pricePerHour)) visit(left, [...nodes, node], existingNodes, price + node.pricePerHour);
  };
  const floors = floorsOf(
    homes.map(({ running, launched }) => (running.length > 0 ? 0 : (launched[0]?.pricePerHour ?? Infinity))),
  );
  visit(homes.length - 1, [], [], 0);
  return { optimum: best, plan, isExact: checks <= MAX_CHECKS };
}

/**
 * The nodes, cheapest first, less those that are refused alone for good, and those for which an earlier one can stand in: it
 * has the same pool, DaemonSets and domains, and takes no more of any limit.
 */
function undominated(cluster: Snapshot, keys: readonly string[], nodes: readonly PlannedNode[]): PlannedNode[] {
  const limited = [cluster, ...cluster.pools].flatMap(({ limits }) => Object.keys(limits));
  const standsIn = (a: PlannedNode, b: PlannedNode): boolean =>
    a.pool === b.pool &&
    a.stockId === undefined &&
    keys.every((key) => a.labels[key] === b.labels[key]) &&
    limited.every((name) => amountOf(a.capacity, name) <= amountOf(b.capacity, name));
  const kept: PlannedNode[] = [];
  for (const node of nodes) {
    if (kept.some((other) => standsIn(other, node))) continue;
    if (checkSolution(cluster, { nodes: [node], existingNodes: [] }, DEFAULT_PLAN_SETTINGS).every(mayMend))
      kept.push(node);
  }
  return kept;
}

/** Whether placing more pods could mend the fault. None can mend a spread by hostname, which always has an empty domain. */
function mayMend(fault: Fault): boolean {
  return fault.rule === "pod affinity" || (fault.rule === "topology spread" && fault.spread.topologyKey !== HOSTNAME);
}

/** From what each set of pods costs on one node, to what it costs on several, with no rules between pods. */
export function floorsOf(alone: readonly number[]): number[] {
  const floors = [0];
  for (let set = 1; set < alone.length; set++) {
    const splits = alone.map((price, part) =>
      part > 0 && (part & set) === part ? price + (floors[set - part] ?? 0) : Infinity,
    );
    floors.push(Math.min(...splits));
  }
  return floors;
}

function priceOf({ offering }: NodeOption): number {
  return offering.pricePerHour ?? Infinity;
}

function mayHold(
  { labels, taints, allocatable }: Pick<PlannedNode, "labels" | "taints" | "allocatable">,
  pods: readonly Pod[],
): boolean {
  return (
    !lacking(sum(pods.map(({ shape }) => shape.requests)), allocatable) &&
    pods.every(({ shape }) => !taintRefusal(shape, taints) && !labelRefusal(shape, labels))
  );
}

function nodeOf(option: NodeOption, name: string, pods: readonly string[]): PlannedNode {
  const { pool, type, offering, labels } = option;
  const { zone, capacityType, stock } = offering;
  const { capacity, allocatable, volumeLimits } = type;
  return {
    ...{ name, pool: pool.name, instanceType: type.name, zone, capacityType, stockId: stock?.id },
    ...{ pricePerHour: priceOf(option), labels: { ...labels, [HOSTNAME]: name }, taints: pool.taints },
    ...{ capacity, allocatable, volumeLimits, pods, alternatives: [] },
  };
}
