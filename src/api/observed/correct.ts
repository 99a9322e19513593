/** Writes what was observed of each pool into the pools and DaemonSets that plans are made from. */
import { groupBy } from "../../model/group-by.js";
import type { InstanceType } from "../../model/instance-type.js";
import { INSTANCE_TYPE, type Labels, labelOf, NODE_POOL } from "../../model/labels.js";
import { type DaemonSet, selectedKeys } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import { describeQuantity } from "../../model/quantity.js";
import { holds, type Selector, type SelectorTerms, selectorOf } from "../../model/requirement.js";
import { lacking } from "../../model/resources.js";
import { formatTaint } from "../../model/taint.js";
import { intern } from "../pod/intern.js";
import type { ObservedPool } from "./pools.js";
import { resized } from "./sizes.js";

export type Observations = readonly (readonly [Pool, ObservedPool])[];

/** The node labels that decide where DaemonSets run. */
export function keysOfDaemonSets(daemonSets: readonly DaemonSet[]): string[] {
  return [...selectedKeys(daemonSets.map(({ shape }) => shape))].sort();
}

/** Late labels are left out: they bring DaemonSet pods, but no node is bought for a pod on their strength. */
export function correctPool(pool: Pool, { taints, types }: ObservedPool): Pool {
  const differing = new Map(
    types.filter((type) => Object.keys({ ...type.allocatable, ...type.volumeLimits })[0]).map((it) => [it.name, it]),
  );
  if (taints.length + differing.size === 0) return pool;
  const correct = (type: InstanceType): InstanceType => {
    const seen = differing.get(type.name);
    return seen ? { ...resized(type, seen), volumeLimits: { ...type.volumeLimits, ...seen.volumeLimits } } : type;
  };
  const instanceTypes = differing.size > 0 ? pool.instanceTypes.map(correct) : pool.instanceTypes;
  return { ...pool, taints: [...pool.taints, ...taints], instanceTypes };
}

/** Each DaemonSet also selects the nodes that its late labels will come to, and each static pod counts as one more. */
export function correctDaemonSets(daemonSets: readonly DaemonSet[], observations: Observations): DaemonSet[] {
  // A DaemonSet's pod may reach the node before an unlisted taint does.
  const tolerations = observations.flatMap(([, { taints }]) =>
    taints.map((taint) => ({ ...taint, operator: "Equal" as const })),
  );
  const widened = daemonSets.map((daemonSet) => {
    const { shape } = daemonSet;
    const own: SelectorTerms = (shape.nodeAffinity ?? [[]]).map((term) => [...shape.nodeSelector, ...term]);
    const more = observations.flatMap(([pool, observed]) => lateTerms(own, daemonSet, pool, observed));
    if (more.length + tolerations.length === 0) return daemonSet;
    const selection = more.length > 0 && { nodeSelector: [], nodeAffinity: [...own, ...more] };
    return {
      ...daemonSet,
      shape: intern({ ...shape, ...selection, tolerations: [...shape.tolerations, ...tolerations] }),
    };
  });
  const statics = new Map<string, { shape: DaemonSet["shape"]; terms: Selector[]; id: string }>();
  for (const [pool, { staticPods }] of observations) {
    for (const { id, shape } of staticPods) {
      const key = JSON.stringify([id, shape.requests]);
      statics.set(key, { id, shape, terms: [...(statics.get(key)?.terms ?? []), selectorOfPool(pool)] });
    }
  }
  const everywhere = { nodeSelector: [], tolerations: [{ operator: "Exists" as const }] };
  return widened.concat(
    [...statics.values()].map(({ id, shape, terms }) => ({
      id,
      shape: intern({ ...shape, ...everywhere, nodeAffinity: terms }),
    })),
  );
}

/** The DaemonSet's terms, less the requirements that late labels meet, for the nodes that get those labels. */
function lateTerms(terms: SelectorTerms, { shape }: DaemonSet, pool: Pool, observed: ObservedPool): SelectorTerms {
  const relaxed = (labels: Labels, types: () => Selector): SelectorTerms =>
    terms.flatMap((term) => {
      const left = term.filter((it) => labelOf(labels, it.key) === undefined || !holds(it, labels));
      return left.length < term.length ? [[...selectorOfPool(pool), ...types(), ...left]] : [];
    });
  // A type that can't hold the pod, as one with no GPU, would otherwise never be launched to show that it gets none.
  const roomy = (): Selector => {
    const values = pool.instanceTypes.filter((type) => lacking(shape.requests, type.allocatable)).map((it) => it.name);
    return values.length > 0 ? [{ key: INSTANCE_TYPE, operator: "NotIn", values }] : [];
  };
  return [
    ...relaxed(observed.labels, roomy),
    ...observed.types
      .filter(({ labels }) => Object.keys(labels).length > 0)
      .flatMap(({ name, labels }) =>
        relaxed({ ...observed.labels, ...labels }, () => selectorOf({ [INSTANCE_TYPE]: name })),
      ),
  ];
}

/** A group's nodes have no label that names it, so it is known by the labels that all its types share. */
function selectorOfPool({ labels, instanceTypes }: Pool): Selector {
  const name = labels[NODE_POOL];
  if (name !== undefined) return selectorOf({ [NODE_POOL]: name });
  const shared = Object.entries(instanceTypes[0]?.labels ?? {}).filter(([key, value]) =>
    instanceTypes.every((type) => type.labels[key] === value),
  );
  return selectorOf({ ...labels, ...Object.fromEntries(shared) });
}

/** A sentence for each way in which the pool's nodes differ from their prediction. Types that agree share one. */
export function describeMismatches({ name }: Pool, { labels, taints, staticPods, types }: ObservedPool): string[] {
  const pairs = (of: Labels): string[] => Object.entries(of).map(([key, value]) => `the label ${key}=${value}`);
  const sentence = (nodes: string, facts: string): string =>
    `${nodes} of pool ${name} differ from their prediction, so plans count ${facts}.`;
  const ofPool = [
    ...pairs(labels),
    ...taints.map((taint) => `the taint ${formatTaint(taint)}`),
    ...staticPods.map(({ id }) => `the static pod ${id}`),
  ];
  const byFacts = groupBy(types, (type) =>
    [
      ...pairs(type.labels),
      ...Object.entries(type.allocatable).map(([key, amount]) => `${describeQuantity(key, amount)} of ${key}`),
      ...Object.entries(type.volumeLimits).map(([driver, limit]) => `a limit of ${limit} on volumes of ${driver}`),
    ].join(", "),
  );
  return [
    ...(ofPool.length > 0 ? [sentence("The nodes", ofPool.join(", "))] : []),
    ...[...byFacts].map(([facts, alike]) => sentence(`The ${alike.map((type) => type.name).join(", ")} nodes`, facts)),
  ];
}
