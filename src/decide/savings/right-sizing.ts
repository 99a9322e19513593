/** Plans a cluster again with the recommended requests, and shares the saving among the workloads. */

import { Billing } from "../../model/bill.js";
import { addTo, groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { priceOfPools } from "../../model/objective.js";
import type { PlanSettings } from "../../model/plan.js";
import { belongsToNode, type Pod, type PodShape } from "../../model/pod.js";
import { podsByNode } from "../../model/pods-by-node.js";
import type { Pool } from "../../model/pool.js";
import { amountOf, lacking, type Resources, subtract, sum } from "../../model/resources.js";
import { type RightSizing, SIZED_RESOURCES, type SizedResource, type SizedWorkload } from "../../model/right-sizing.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { SolveHooks, Solver } from "../../model/solver.js";
import { total } from "../disruption/candidate.js";
import type { DisruptionInput } from "../disruption/input.js";
import { settle } from "../disruption/settle.js";
import { makePlan } from "../plan.js";
import { adviceFor } from "./recommend.js";
import { estimate } from "./repack.js";
import { withPlan, workloadOf } from "./usage.js";

/** By workload, what each of its pods will request of the resources that change. */
type Sizes = ReadonlyMap<string, Resources>;

/** `input` has the cluster as its moves leave it. */
export function rightSize(
  solve: Solver,
  input: DisruptionInput,
  workloads: readonly SizedWorkload[],
  hooks?: SolveHooks,
): RightSizing {
  const { snapshot: before, settings } = input;
  const advised = workloads.map((workload) => ({ workload, advice: adviceFor(workload) }));
  const sizes: Sizes = new Map(
    advised.map(({ workload: { name, requests, floor }, advice }) => {
      const changes = SIZED_RESOURCES.flatMap((resource) => {
        const change = total(advice.requests, (each) =>
          each.resource === resource ? each.recommended - each.request : 0,
        );
        return change === 0
          ? []
          : [[resource, Math.max(amountOf(requests, resource) + change, amountOf(floor, resource))]];
      });
      return [name, Object.fromEntries(changes)];
    }),
  );
  const crowded = withoutOverflow(resized(before, sizes, SIZED_RESOURCES), before);
  const plan = makePlan(solve, crowded, settings.plan);
  const changes = advised.some(({ advice }) => advice.patches.length > 0);
  const { snapshot: after, atRest } = changes
    ? settle(solve, { ...input, snapshot: withPlan(crowded, plan) }, hooks)
    : { snapshot: before, atRest: true };
  const savingPerHour = priceOfPools(before) - priceOfPools(after);
  const shares = sharesOf(savingPerHour, worthOf(solve, before, sizes, settings.plan));
  const pods = groupBy(before.pods, workloadOf);
  const billOf = (snapshot: Snapshot): number => new Billing(snapshot, settings.plan).bill().total;
  return {
    pricePerHour: priceOfPools(after),
    savingPerHour,
    billSavingPerHour: billOf(before) - billOf(after),
    nodes: after.nodes.filter(({ pool, pricePerHour }) => pool !== undefined && pricePerHour !== undefined).length,
    complete: atRest,
    unplaced: plan.unschedulable.map(({ pod }) => pod),
    workloads: advised
      .map(({ advice }) => ({
        ...advice,
        pods: pods.get(advice.workload)?.length ?? 0,
        savingPerHour: shares.get(advice.workload) ?? 0,
      }))
      .sort((a, b) => b.savingPerHour - a.savingPerHour || b.patches.length - a.patches.length),
  };
}

function resized(snapshot: Snapshot, sizes: Sizes, resources: readonly SizedResource[]): Snapshot {
  const shapes = new Map<string, Map<PodShape, PodShape>>();
  const shapeOf = (workload: string, shape: PodShape): PodShape => {
    const changes = Object.entries(sizes.get(workload) ?? {}).filter(([name]) =>
      resources.some((each) => each === name),
    );
    if (changes.length === 0) return shape;
    const requests = { ...shape.requests, ...Object.fromEntries(changes) };
    return memo(
      memo(shapes, workload, () => new Map()),
      shape,
      () => ({ ...shape, requests }),
    );
  };
  return {
    ...snapshot,
    pods: snapshot.pods.map((pod) => {
      const shape = shapeOf(workloadOf(pod), pod.shape);
      return shape === pod.shape ? pod : { ...pod, shape, nextRequests: undefined };
    }),
    daemonSets: snapshot.daemonSets.map((each) => ({ ...each, shape: shapeOf(`DaemonSet ${each.id}`, each.shape) })),
  };
}

/** Makes pending the pods that no longer fit on their nodes. Those that have grown go first. */
function withoutOverflow(snapshot: Snapshot, before: Snapshot): Snapshot {
  const earlier = new Map(before.pods.map(({ id, shape }) => [id, shape.requests]));
  const hasGrown = ({ id, shape }: Pod): number => (lacking(shape.requests, earlier.get(id) ?? {}) ? 1 : 0);
  const podsOn = podsByNode(snapshot);
  const displaced = new Set<Pod>();
  for (const { name, allocatable } of snapshot.nodes) {
    const pods = podsOn.get(name) ?? [];
    let used = sum(pods.map(({ shape }) => shape.requests));
    const movable = pods.some(hasGrown) ? pods.filter((pod) => !belongsToNode(pod)) : [];
    for (const pod of movable.sort((a, b) => hasGrown(b) - hasGrown(a))) {
      if (SIZED_RESOURCES.every((resource) => amountOf(used, resource) <= amountOf(allocatable, resource))) break;
      displaced.add(pod);
      used = subtract(used, pod.shape.requests);
    }
  }
  return {
    ...snapshot,
    pods: snapshot.pods.map((pod) => (displaced.has(pod) ? { ...pod, nodeName: undefined } : pod)),
  };
}

/** By workload, what the resources that it frees are worth in the pools where it runs. */
function worthOf(solve: Solver, snapshot: Snapshot, sizes: Sizes, settings: PlanSettings): Map<string, number> {
  const worth = new Map<string, number>();
  const poolOf = new Map(snapshot.nodes.map(({ name, pool }) => [name, pool]));
  const podsIn = groupBy(snapshot.pods, ({ nodeName = "" }) => poolOf.get(nodeName));
  const freedBy = (pod: Pod, resource: string): number =>
    amountOf(pod.shape.requests, resource) -
    (sizes.get(workloadOf(pod))?.[resource] ?? amountOf(pod.shape.requests, resource));
  for (const pool of snapshot.pools) {
    const pods = podsIn.get(pool.name) ?? [];
    if (!pods.some((pod) => SIZED_RESOURCES.some((resource) => freedBy(pod, resource) !== 0))) continue;
    const { price, savings } = savingsByResource(solve, { ...snapshot, pods }, pool, sizes, settings);
    for (const resource of SIZED_RESOURCES) {
      const dearest = price / total(pods, ({ shape }) => amountOf(shape.requests, resource));
      const unit = Math.min(Math.max(savings[resource] / total(pods, (pod) => freedBy(pod, resource)), 0), dearest);
      for (const pod of Number.isFinite(unit) ? pods : []) addTo(worth, workloadOf(pod), unit * freedBy(pod, resource));
    }
  }
  return worth;
}

/**
 * Buys a pool's pods afresh with neither resource resized, with each, and with both. A resource's saving is the mean of
 * what it saves first and what it saves last, so one that doesn't bind gets nothing.
 */
function savingsByResource(
  solve: Solver,
  snapshot: Snapshot,
  pool: Pool,
  sizes: Sizes,
  settings: PlanSettings,
): { readonly price: number; readonly savings: Record<SizedResource, number> } {
  const pods = snapshot.pods.filter((pod) => !belongsToNode(pod)).map((pod) => ({ ...pod, nodeName: undefined }));
  const problem = { ...snapshot, nodes: [], pods, pools: [{ ...pool, limits: {}, replicas: undefined }], limits: {} };
  const priceWith = (...resources: SizedResource[]): number =>
    estimate(solve, resized(problem, sizes, resources), { ...settings, effort: "fast" }).pricePerHour;
  const [price, cpu, memory, both] = [priceWith(), priceWith("cpu"), priceWith("memory"), priceWith("cpu", "memory")];
  return { price, savings: { cpu: (price - cpu + memory - both) / 2, memory: (price - memory + cpu - both) / 2 } };
}

/** Scales the gains so that, less the costs of what is raised, they add up to the saving that the moves reach. */
function sharesOf(saving: number, worth: ReadonlyMap<string, number>): Map<string, number> {
  const gains = total([...worth.values()], (amount) => Math.max(amount, 0));
  const costs = total([...worth.values()], (amount) => Math.max(-amount, 0));
  const scale = Math.max(saving + costs, 0) / gains;
  return new Map([...worth].map(([workload, amount]) => [workload, amount > 0 ? amount * scale : amount]));
}
