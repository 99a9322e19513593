/**
 * Finds a snapshot's running pods by what rules count them by. A snapshot that is made from another takes over its
 * groups, and rebuilds only those that gain or lose a pod, so a move costs what it touches. A group is in no set order.
 */
import { groupBy } from "./group-by.js";
import { memo } from "./memo.js";
import { ownerKeyOf, type Pod, type PodShape } from "./pod.js";
import type { Snapshot } from "./snapshot.js";

type Groups<Key> = ReadonlyMap<Key, readonly Pod[]>;

/** No group is empty. */
export interface RunningPods {
  readonly byShape: Groups<PodShape>;
  /** By `ownerKeyOf`. */
  readonly byOwner: Groups<string>;
  /** By a volume's id, once for each time that a pod lists it. */
  readonly byVolume: Groups<string>;
}

/** Up to this many pods are found sooner in a list than in a set. */
const FEW = 16;

const known = new WeakMap<readonly Pod[], RunningPods>();

export function runningPods({ pods }: Pick<Snapshot, "pods">): RunningPods {
  return memo(known, pods, () => grouped(pods.filter(isBound)));
}

/** Gives `pods` the groups of `earlier`, from which they differ only in having `added` in place of `removed`. */
export function carryOver(
  earlier: Pick<Snapshot, "pods">,
  pods: readonly Pod[],
  removed: readonly Pod[],
  added: readonly Pod[],
): void {
  const [before, from, to] = [runningPods(earlier), removed.filter(isBound), added.filter(isBound)];
  const [lost, gained] = [grouped(without(from, to)), grouped(without(to, from))];
  const updated = <Key>(pick: (running: RunningPods) => Groups<Key>): Groups<Key> => {
    if (pick(lost).size + pick(gained).size === 0) return pick(before);
    const groups = new Map(pick(before));
    for (const [key, own] of pick(lost)) {
      const rest = without(groups.get(key) ?? [], own);
      if (rest.length > 0) groups.set(key, rest);
      else groups.delete(key);
    }
    for (const [key, own] of pick(gained)) groups.set(key, groups.get(key)?.concat(own) ?? own);
    return groups;
  };
  known.set(pods, {
    byShape: updated(({ byShape }) => byShape),
    byOwner: updated(({ byOwner }) => byOwner),
    byVolume: updated(({ byVolume }) => byVolume),
  });
}

function without(pods: readonly Pod[], others: readonly Pod[]): Pod[] {
  if (others.length > FEW) {
    const set = new Set(others);
    return pods.filter((pod) => !set.has(pod));
  }
  const rest = pods.slice();
  for (const pod of others) {
    const at = rest.indexOf(pod);
    if (at >= 0) rest.splice(at, 1);
  }
  return rest;
}

function isBound({ nodeName }: Pod): boolean {
  return nodeName !== undefined;
}

function grouped(running: readonly Pod[]): RunningPods {
  const byVolume = new Map<string, Pod[]>();
  for (const pod of running) for (const { id } of pod.volumes) memo(byVolume, id, () => []).push(pod);
  return { byShape: groupBy(running, ({ shape }) => shape), byOwner: groupBy(running, ownerKeyOf), byVolume };
}
