/** What keeps a pod from being evicted. */
import { DO_NOT_DISRUPT, SURGE } from "../../model/annotations.js";
import { parseDuration } from "../../model/duration.js";
import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import type { Blocker } from "../../model/move.js";
import { ownerKeyOf, type Pod, type PodShape, serviceKeyOf } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import { matches } from "../../model/requirement.js";
import type { PodDisruptionBudget, Snapshot } from "../../model/snapshot.js";
import { DISRUPTED_TAINT, tolerates } from "../../model/taint.js";
import { isVirtual } from "./headroom.js";

/** The pods that are not terminating. */
interface Replicas {
  readonly byOwner: ReadonlyMap<string, readonly Pod[]>;
  readonly byService: ReadonlyMap<string | undefined, readonly Pod[]>;
}

/** A move that waits checks its pods against the same snapshot many times. */
const knownReplicas = new WeakMap<readonly Pod[], Replicas>();

function replicasIn({ pods }: Snapshot): Replicas {
  return memo(knownReplicas, pods, () => {
    const byOwner = groupBy(
      pods.filter(({ deletedAt }) => deletedAt === undefined),
      ownerKeyOf,
    );
    const owners = groupBy(byOwner.values(), ([first]) => first && serviceKeyOf(first));
    owners.delete(undefined);
    return {
      byOwner,
      byService: new Map([...owners].map(([service, own]) => [service, ([] as Pod[]).concat(...own)])),
    };
  });
}

export class PodBlockers {
  private readonly byNamespace: ReadonlyMap<string, readonly PodDisruptionBudget[]>;
  private readonly covering = new Map<PodShape, readonly PodDisruptionBudget[]>();
  private gangs?: ReadonlyMap<string | undefined, readonly Pod[]>;

  constructor(
    private readonly snapshot: Snapshot,
    private readonly now: number,
  ) {
    this.byNamespace = groupBy(snapshot.podDisruptionBudgets, ({ namespace }) => namespace);
  }

  /** Why a pod on a node of `pool` can't be evicted, if anything keeps it. */
  blockerOf(pod: Pod, pool: Pool): Blocker | undefined {
    if (pod.deletedAt !== undefined || isVirtual(pod)) return undefined;
    const blocker = doNotDisruptBlocker(pod, this.now);
    if (blocker) return blocker;
    const last = this.gangBlocker(pod) ?? this.lastReadyBlocker(pod);
    if (last) return last;
    // A surge gives the budget a second pod, and so the room that it lacks now.
    return this.surges(pod, pool) ? undefined : this.budgetBlocker(pod);
  }

  /** Whether it is a ReplicaSet's only pod, and asks to have its successor Ready first. */
  surges(pod: Pod, pool: Pool): boolean {
    return asksForSurge(pod, pool) && this.replicasOf(pod) === 1;
  }

  /** How many pods its controller has. */
  replicasOf(pod: Pod): number {
    return replicasIn(this.snapshot).byOwner.get(ownerKeyOf(pod))?.length ?? 0;
  }

  /** Evicting one pod of a gang would idle or restart all the others. */
  private gangBlocker({ id, gang, group }: Pod): Blocker | undefined {
    if (!gang) return undefined;
    this.gangs ??= groupBy(
      this.snapshot.pods.filter((pod) => pod.gang),
      (pod) => pod.group,
    );
    const isAlone = (this.gangs.get(group)?.length ?? 0) < 2;
    return isAlone
      ? undefined
      : { rule: "gang", pod: id, message: `pod ${id} runs in a gang, with the others of ${group}` };
  }

  private lastReadyBlocker(pod: Pod): Blocker | undefined {
    const replicas = replicasIn(this.snapshot).byService.get(serviceKeyOf(pod)) ?? [];
    if (!isLastReadyReplica(pod, replicas)) return undefined;
    return { rule: "last replica", pod: pod.id, message: `pod ${pod.id} is the only ready replica of its workload` };
  }

  hasBudget({ shape }: Pod): boolean {
    return this.budgetsOf(shape).length > 0;
  }

  budgetBlocker(pod: Pod): Blocker | undefined {
    const { shape, id } = pod;
    // A drain evicts neither of these.
    if (pod.owner?.kind === "Node" || tolerates(shape.tolerations, DISRUPTED_TAINT)) return undefined;
    const budgets = this.budgetsOf(shape);
    const [budget, another] = budgets;
    if (another) {
      const names = budgets.map((each) => each.id).join(", ");
      return { rule: "pdb", pod: id, message: `pod ${id} is under more than one PodDisruptionBudget: ${names}` };
    }
    if (!budget || budget.disruptionsAllowed > 0 || (budget.evictsUnready && pod.ready === false)) return undefined;
    return { rule: "pdb", pod: id, message: `PodDisruptionBudget ${budget.id} allows no eviction of pod ${id}` };
  }

  private budgetsOf(shape: PodShape): readonly PodDisruptionBudget[] {
    return memo(this.covering, shape, () =>
      (this.byNamespace.get(shape.namespace) ?? []).filter(({ selector }) => matches(selector, shape.labels)),
    );
  }
}

/**
 * Whether the pod must stay for now, since it is its workload's only ready replica and others are on their way. Both
 * the choice of a move and each drain go by this. `staying` has the replicas that are not being evicted, and
 * `awaitsSuccessor` says that one which is has yet to be replaced.
 */
export function isLastReadyReplica(pod: Pod, staying: readonly Pod[], awaitsSuccessor = false): boolean {
  if (!pod.ready || staying.some(({ id, ready }) => id !== pod.id && ready !== false)) return false;
  return awaitsSuccessor || staying.some(({ id }) => id !== pod.id);
}

/** A pod with a volume is left out, as that may not attach to two nodes at once. */
export function asksForSurge({ annotations, owner, volumes }: Pod, pool: Pool): boolean {
  return (
    (annotations?.[SURGE] ?? pool.annotations[SURGE]) === "true" && owner?.kind === "ReplicaSet" && volumes.length === 0
  );
}

/** A value that is neither `true` nor a duration is ignored. */
export function doNotDisruptBlocker(pod: Pod, now: number): Blocker | undefined {
  const value = pod.annotations?.[DO_NOT_DISRUPT];
  if (value === undefined) return undefined;
  const blocker: Blocker = {
    rule: "do-not-disrupt",
    annotation: DO_NOT_DISRUPT,
    pod: pod.id,
    message: `pod ${pod.id} has ${DO_NOT_DISRUPT}: ${value}`,
  };
  if (value === "true") return blocker;
  const durationMs = parseDuration(value);
  if (!durationMs) return undefined;
  if (pod.startedAt === undefined) return blocker;
  const until = pod.startedAt + durationMs;
  return now < until ? { ...blocker, until } : undefined;
}
