/**
 * The checker replays a plan one node and one pod at a time, as the cloud and kube-scheduler would, and reports what they
 * would refuse. It shares no placement logic with the solver, so a mistake in one is caught by the other. `rules/` has a
 * file for each rule, and `explain.ts` uses the same rules to say why a pod has no place.
 */
import type { PlanSettings, Solution } from "../model/plan.js";
import type { Pod } from "../model/pod.js";
import { pendingPods } from "../model/pods-by-node.js";
import type { Snapshot } from "../model/snapshot.js";
import { bindAll, type PodBinding } from "./bindings.js";
import type { Fault } from "./fault.js";
import type { Host } from "./host.js";
import { Layout } from "./layout.js";
import { Purchases } from "./purchases.js";

export type { Fault } from "./fault.js";

/** With `unplaced`, every pending pod has to be accounted for. */
export type Placements = Pick<Solution, "nodes" | "existingNodes"> & Partial<Pick<Solution, "unplaced">>;

/** The cluster as a plan leaves it, less whatever was refused. */
export interface ReplayedPlan {
  readonly layout: Layout;
  readonly purchases: Purchases;
  readonly faults: Fault[];
}

/** What is wrong with a plan, if anything. */
export function checkSolution(snapshot: Snapshot, placements: Placements, settings: PlanSettings): Fault[] {
  return replay(snapshot, placements, settings).faults;
}

/** Buys a plan's nodes and binds its pods, one at a time. */
export function replay(snapshot: Snapshot, placements: Placements, settings: PlanSettings): ReplayedPlan {
  const layout = new Layout(snapshot);
  const purchases = new Purchases(layout, settings);
  const pending = new PendingPods(snapshot);
  const faults: Fault[] = [];
  const bindings: PodBinding[] = [];
  const assign = (pods: readonly Pod[], host: Host): void => {
    for (const pod of pods) bindings.push({ pod, host });
  };

  const open = new Set(snapshot.nodes.filter(({ phase }) => phase !== "leaving").map(({ name }) => name));
  for (const { name, pods } of placements.existingNodes) {
    const host = open.has(name) ? layout.hosts.get(name) : undefined;
    const taken = pending.take(pods, name);
    if (host) assign(taken, host);
    else faults.push({ rule: "accounting", cause: "node gone", node: name });
  }
  for (const node of placements.nodes) {
    const pods = pending.take(node.pods, node.name);
    const refusal = layout.hosts.has(node.name) ? NAME_TAKEN : purchases.buy(node, pods);
    if (refusal) faults.push({ ...refusal, node: node.name });
    else assign(pods, layout.launch(node));
  }
  if (placements.unplaced) pending.close(placements.unplaced);
  return { layout, purchases, faults: [...pending.faults, ...faults, ...bindAll(layout, bindings)] };
}

const NAME_TAKEN: Fault = { rule: "accounting", cause: "name taken" };

/** Checks that each pod of a plan is pending, and appears in it exactly once. */
class PendingPods {
  readonly faults: Fault[] = [];
  private readonly waiting = new Map<string, Pod>();

  constructor(snapshot: Snapshot) {
    for (const pod of pendingPods(snapshot)) this.waiting.set(pod.id, pod);
  }

  take(ids: readonly string[], node?: string): Pod[] {
    const pods: Pod[] = [];
    for (const id of ids) {
      const pod = this.waiting.get(id);
      if (pod) pods.push(pod);
      else this.faults.push({ rule: "accounting", cause: "not pending", pod: id, node });
      this.waiting.delete(id);
    }
    return pods;
  }

  close(unplaced: readonly string[]): void {
    this.take(unplaced);
    for (const pod of this.waiting.keys()) this.faults.push({ rule: "accounting", cause: "missing", pod });
  }
}
