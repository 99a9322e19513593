/** The account of what really happened, from the lives of pods and nodes. */
import { MINUTE, SECOND } from "../../model/duration.js";
import { groupBy } from "../../model/group-by.js";
import type { CostSettings } from "../../model/objective.js";
import { REPLICATED_KINDS } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import { Account } from "../../sim/replay/account.js";
import { timeAt } from "./client.js";
import type { PastNode } from "./fleet.js";
import { extentOf, type Lives, type Period, type PodLife, type ScrapeCoverage, workloadKeyOf } from "./lives.js";

/** A drained node is gone within this time of its pod. */
const DRAIN_MS = 10 * MINUTE;
/** A pod's successor is made as the pod is told to stop, which may take it this long. */
const GRACE_MS = MINUTE;
/** The API server's times are in whole seconds, so a pod that is bound at once may seem to have waited for one. */
const ROUNDING_MS = SECOND;

/** The time that the metrics cover. */
export function periodOf(grid: ScrapeCoverage): Period {
  const [first, last] = extentOf(grid);
  return { from: timeAt(grid, first), to: timeAt(grid, last) };
}

export function isDaemon({ owner }: PodLife): boolean {
  return owner?.kind === "DaemonSet" || owner?.kind === "Node";
}

/**
 * The pods that were evicted, each with its successor. No stable metric tells of an eviction, so a pod counts if it
 * ended with its node and its controller made another at that time. One with no controller has no successor.
 */
export function evictionsOf(lives: Lives, nodes: readonly PastNode[]): Map<PodLife, PodLife | undefined> {
  const { pods, grid } = lives;
  const blur = (grid.stepMs + grid.scrapeMs) / 2;
  const byName = groupBy(nodes, ({ name }): string | undefined => name);
  const endsWithNode = (pod: PodLife, withinMs: number): boolean =>
    byName
      .get(pod.node)
      ?.some(({ life }) => life.to - pod.to <= withinMs + blur && life.to >= pod.to - withinMs - blur) ?? false;
  const taken = scaledUp(lives);
  const succeeds = (next: PodLife, pod: PodLife): boolean =>
    next.from > pod.from &&
    Math.abs(next.from - pod.to) <= blur + GRACE_MS &&
    !taken.has(next) &&
    (pod.owner?.kind !== "StatefulSet" || next.name === pod.name);
  const ownerOf = ({ namespace, owner }: PodLife): string => `${namespace} ${owner?.kind} ${owner?.name}`;
  const ordinary = pods.filter((pod) => !isDaemon(pod)).sort((a, b) => a.from - b.from);
  const siblings = groupBy(ordinary, ownerOf);
  const cutShort = ordinary
    // A replica that is told to stop may show as finished for a moment.
    .filter(({ to, finished, owner }) => Number.isFinite(to) && (!finished || REPLICATED_KINDS.has(owner?.kind ?? "")))
    .filter((pod) => endsWithNode(pod, pod.owner ? DRAIN_MS : 0))
    .sort((a, b) => a.to - b.to);
  const evictions = new Map<PodLife, PodLife | undefined>();
  for (const pod of cutShort) {
    const successor = pod.owner && siblings.get(ownerOf(pod))?.find((next) => succeeds(next, pod));
    if (successor) taken.add(successor);
    if (successor || !pod.owner) evictions.set(pod, successor);
  }
  return evictions;
}

/** The pods that a rise in their workload's replicas accounts for, and that so replace no other. */
function scaledUp({ pods, replicas }: Lives): Set<PodLife> {
  const explained = new Set<PodLife>();
  for (const [key, own] of groupBy(pods, workloadKeyOf)) {
    const desired = replicas.get(key) ?? [];
    for (const [step, arrivals] of groupBy(own, ({ first }) => first)) {
      const rise = (desired[step] ?? 0) - (desired[step - 1] ?? 0);
      for (const pod of arrivals.sort((a, b) => a.from - b.from).slice(0, Math.max(rise, 0) || 0)) explained.add(pod);
    }
  }
  return explained;
}

interface Past {
  readonly nodes: readonly PastNode[];
  readonly pods: readonly PodLife[];
  readonly evicted: Iterable<PodLife>;
  /** An instance is paid for from its launch, which is this long before its Node is made. */
  readonly bootMs: number;
}

export function accountOf(
  { nodes, pods, evicted, bootMs }: Past,
  { from, to }: Period,
  pools: readonly Pool[],
  settings: CostSettings,
): Account {
  const account = new Account(from, pools, settings);
  const entries: { at: number; enter(at: number): void }[] = [];
  const add = (at: number, enter: (at: number) => void): void => {
    if (at < to) entries.push({ at: Math.max(at, from), enter });
  };
  for (const node of nodes.filter(({ life }) => life.to > from)) {
    // A namesake's life may end only after this one's launch, so each is entered under a name of its own.
    const name = `${node.name} ${node.life.first}`;
    add(node.life.from - bootMs, (at) => account.nodeCame(at, { ...node, name }, at > from));
    add(node.life.to, (at) => account.nodeWent(at, name));
  }
  const byName = groupBy(nodes, ({ name }): string | undefined => name);
  for (const pod of pods.filter((each) => each.to > from)) {
    const { node, boundAt = node ? pod.from : Infinity } = pod;
    const host = byName.get(node)?.findLast(({ life }) => life.first <= pod.last);
    const cpu = Object.values(pod.requests).reduce((total, { cpu = 0 }) => total + Math.round(cpu * 1000), 0);
    const name = `${node} ${host?.life.first}`;
    add(Math.max(boundAt, host?.life.from ?? 0), (at) => account.cpuChanged(at, name, cpu));
    add(pod.to, (at) => account.cpuChanged(at, name, -cpu));
    if (isDaemon(pod) || pod.from >= to) continue;
    const id = `${pod.namespace}/${pod.name} ${pod.uid}`;
    const settledAt = Math.min(boundAt - pod.from <= ROUNDING_MS ? pod.from : boundAt, pod.to);
    account.podCame(Math.max(pod.from, from), id);
    if (settledAt < to) account.podSettled(settledAt, id);
  }
  for (const pod of evicted) if (pod.to > from) add(pod.to, (at) => account.evicted(at));
  for (const { at, enter } of entries.sort((a, b) => a.at - b.at)) enter(at);
  return account;
}
