/**
 * Compares a pool's newest nodes with what was predicted of them. Whatever is learnt makes a planned node smaller or
 * stricter and never the reverse, so a wrong lesson can't buy a node that its pods are unable to use.
 */
import { groupBy } from "../../model/group-by.js";
import type { InstanceType } from "../../model/instance-type.js";
import { CAPACITY_TYPE, HOSTNAME, INSTANCE_TYPE, type Labels, labelOf, ZONE } from "../../model/labels.js";
import { daemonIdOf, type PodShape } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import { amountOf, maximum, type Resources } from "../../model/resources.js";
import { formatTaint, isStateTaint, sameTaint, type Taint } from "../../model/taint.js";
import { offeringOf } from "../node/offering.js";
import { type ObservedNode, SAMPLE_SIZE } from "./node.js";
import { KUBELET_RESOURCES } from "./sizes.js";

/** How the nodes of one instance type differ from their prediction. */
export interface ObservedType {
  readonly name: string;
  readonly labels: Labels;
  readonly allocatable: Resources;
  readonly volumeLimits: Resources;
}

/** How the nodes of one pool differ from their prediction. */
export interface ObservedPool {
  /** Labels that come after boot on every type that has run. Only those that a DaemonSet selects are looked for. */
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly staticPods: readonly { readonly id: string; readonly shape: PodShape }[];
  /** Only the types that differ. */
  readonly types: readonly ObservedType[];
}

/** Gives the newest witnesses that have something to say on one question. */
type Sampler = (among: readonly ObservedNode[], isEvidence: (witness: ObservedNode) => boolean) => ObservedNode[];

/** `heard` are the witnesses that the result rests on. They give the same result with no others. */
export function observePool(
  pool: Pool,
  witnesses: readonly ObservedNode[],
  selectedKeys: readonly string[],
): { observed: ObservedPool; heard: Set<ObservedNode> } {
  const heard = new Set<ObservedNode>();
  const sampleOf: Sampler = (among, isEvidence) => {
    const sample: ObservedNode[] = [];
    for (const witness of among) if (isEvidence(witness) && sample.push(witness) === SAMPLE_SIZE) break;
    for (const witness of sample) heard.add(witness);
    return sample;
  };
  const newestFirst = witnesses.toSorted(
    ({ node: a }, { node: b }) => (b.createdAt ?? 0) - (a.createdAt ?? 0) || (a.name < b.name ? -1 : 1),
  );
  const byType = [...groupBy(newestFirst, ({ node }) => node.labels[INSTANCE_TYPE]).values()].flatMap((own) => {
    const type = own[0] && offeringOf(pool.instanceTypes, own[0].node.labels)?.type;
    return type ? [{ type, own }] : [];
  });
  byType.sort((a, b) => (a.type.name < b.type.name ? -1 : 1));
  const late = lateLabels(pool, byType, selectedKeys, sampleOf);
  const types = byType
    .map(({ type, own }) => ({ name: type.name, labels: late.byType.get(type) ?? {}, ...sizeOf(type, own, sampleOf) }))
    .filter(({ labels, allocatable, volumeLimits }) => Object.keys({ ...labels, ...allocatable, ...volumeLimits })[0]);
  const taints = unlistedTaints(pool, newestFirst, sampleOf);
  return { observed: { labels: late.common, taints, staticPods: staticPods(newestFirst, sampleOf), types }, heard };
}

/** A label counts where most nodes of a type have it. Where other types lack it, one node is not enough. */
function lateLabels(
  pool: Pool,
  byType: readonly { readonly type: InstanceType; readonly own: readonly ObservedNode[] }[],
  keys: readonly string[],
  sampleOf: Sampler,
): { common: Labels; byType: Map<InstanceType, Labels> } {
  const common: Record<string, string> = {};
  const ofType = new Map<InstanceType, Labels>();
  for (const key of keys.filter((key) => !isSetByPool(pool, key))) {
    const valueOn = ({ node }: ObservedNode): string | undefined => labelOf(node.labels, key);
    const votes = byType.flatMap(({ type, own }) => {
      if (type.offerings.some(({ labels = {} }) => labelOf(labels, key) !== undefined)) return [];
      const sample = sampleOf(own, (witness) => witness.settled || valueOn(witness) !== undefined);
      const values = sample.flatMap((witness) => valueOn(witness) ?? []);
      const value = 2 * values.length > sample.length ? commonest(values) : undefined;
      const isLate = value !== labelOf(type.labels, key);
      return sample.length > 0 ? [{ type, count: values.length, value: isLate ? value : undefined }] : [];
    });
    const isOnAll = votes.every(({ value }) => value !== undefined);
    const isSame = isOnAll && new Set(votes.map(({ value }) => value)).size === 1;
    for (const { type, count, value } of votes) {
      if (value === undefined || (!isOnAll && count < 2)) continue;
      if (isSame) common[key] = value;
      else ofType.set(type, { ...ofType.get(type), [key]: value });
    }
  }
  return { common, byType: ofType };
}

function isSetByPool({ labels, defaultLabels, joinLabels, requirements }: Pool, key: string): boolean {
  return (
    [HOSTNAME, ZONE, CAPACITY_TYPE].includes(key) ||
    labelOf({ ...defaultLabels, ...labels, ...joinLabels }, key) !== undefined ||
    requirements.some((requirement) => requirement.key === key && ["In", "Exists"].includes(requirement.operator))
  );
}

function commonest(values: readonly string[]): string | undefined {
  return [...groupBy(values, (value) => value).values()].sort((a, b) => b.length - a.length)[0]?.[0];
}

/** The figures that are lower than the type's own. Of two nodes, the smaller stands. */
function sizeOf(
  type: InstanceType,
  own: readonly ObservedNode[],
  sampleOf: Sampler,
): Omit<ObservedType, "name" | "labels"> {
  const lower = (seen: readonly Resources[], expected: Resources): Resources => {
    const least: Record<string, number> = {};
    for (const [name, amount] of seen.flatMap((resources) => Object.entries(resources)))
      if (amount > 0 && amount < (least[name] ?? expected[name] ?? Infinity)) least[name] = amount;
    return least;
  };
  const running = sampleOf(own, ({ node }) => node.phase === "running");
  const attaching = sampleOf(
    own,
    ({ node }) => node.phase === "running" && Object.keys(node.volumeLimits ?? {}).length > 0,
  );
  const builtIn = ({ node }: ObservedNode): Resources =>
    Object.fromEntries(
      KUBELET_RESOURCES.filter((name) => name in type.allocatable).map((name) => [
        name,
        amountOf(node.allocatable, name),
      ]),
    );
  return {
    allocatable: lower(running.map(builtIn), type.allocatable),
    volumeLimits: lower(
      attaching.map(({ node }) => node.volumeLimits ?? {}),
      type.volumeLimits ?? {},
    ),
  };
}

/** A taint closes the pool to pods, so it takes at least two nodes, and none that disagrees. */
function unlistedTaints(pool: Pool, witnesses: readonly ObservedNode[], sampleOf: Sampler): Taint[] {
  const [first, ...others] = sampleOf(witnesses, ({ settled }) => settled);
  const listed = [...pool.taints, ...pool.startupTaints];
  return (others.length > 0 ? (first?.taints ?? []) : []).filter(
    (taint) =>
      taint.effect !== "PreferNoSchedule" &&
      !isStateTaint(taint) &&
      !listed.some((other) => sameTaint(taint, other)) &&
      others.every(({ taints }) => taints.map(formatTaint).includes(formatTaint(taint))),
  );
}

function staticPods(witnesses: readonly ObservedNode[], sampleOf: Sampler): ObservedPool["staticPods"] {
  const sample = sampleOf(witnesses, ({ settled, staticPods }) => settled || staticPods.length > 0);
  const byId = groupBy(
    sample.flatMap((witness) => witness.staticPods),
    daemonIdOf,
  );
  return [...byId]
    .flatMap(([id, pods]) => {
      const requests = pods.map(({ shape }) => shape.requests).reduce(maximum);
      return pods[0] && 2 * pods.length > sample.length ? [{ id, shape: { ...pods[0].shape, requests } }] : [];
    })
    .sort((a, b) => (a.id < b.id ? -1 : 1));
}
