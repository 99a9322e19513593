import type { PlanSettings, Solution } from "../model/plan.js";
import type { Pod } from "../model/pod.js";
import type { Snapshot } from "../model/snapshot.js";
import { type Binding, bindAll } from "./bindings.js";
import type { Fault } from "./fault.js";
import { Layout } from "./layout.js";
import { Purchases } from "./purchases.js";

export type { Fault } from "./fault.js";

/** With `unplaced`, every pending pod has to be accounted for. */
export type Placements = Pick<Solution, "nodes" | "existingNodes"> & Partial<Pick<Solution, "unplaced">>;

/** The cluster as a plan leaves it, less whatever was refused. */
export interface Replay {
  readonly layout: Layout;
  readonly purchases: Purchases;
  readonly faults: Fault[];
}

/** What is wrong with a plan, if anything. */
export function checkSolution(snapshot: Snapshot, placements: Placements, settings: PlanSettings): Fault[] {
  return replay(snapshot, placements, settings).faults;
}

/** Buys a plan's nodes and binds its pods, one at a time. */
export function replay(snapshot: Snapshot, placements: Placements, settings: PlanSettings): Replay {
  const layout = new Layout(snapshot);
  const purchases = new Purchases(layout, settings);
  const faults: Fault[] = [];
  const bindings: Binding[] = [];
  const pending = new Map<string, Pod>();
  for (const pod of snapshot.pods) if (pod.nodeName === undefined) pending.set(pod.id, pod);
  const take = (ids: readonly string[], node?: string): Pod[] =>
    ids.flatMap((id) => {
      const pod = pending.get(id);
      if (!pending.delete(id))
        faults.push({ rule: "accounting", message: "is not pending, or stands twice", pod: id, node });
      return pod ?? [];
    });

  const open = new Set(snapshot.nodes.filter(({ phase }) => phase !== "leaving").map(({ name }) => name));
  for (const { name, pods } of placements.existingNodes) {
    const host = open.has(name) ? layout.hosts.get(name) : undefined;
    const taken = take(pods, name);
    if (host) for (const pod of taken) bindings.push({ pod, host });
    else faults.push({ rule: "accounting", message: "is gone or leaving", node: name });
  }
  for (const node of placements.nodes) {
    const pods = take(node.pods, node.name);
    const refusal = layout.hosts.has(node.name) ? NAME_TAKEN : purchases.buy(node, pods);
    if (refusal) {
      faults.push({ ...refusal, node: node.name });
      continue;
    }
    const host = layout.launch(node);
    for (const pod of pods) bindings.push({ pod, host });
  }
  if (placements.unplaced) {
    take(placements.unplaced);
    for (const pod of pending.keys()) faults.push({ rule: "accounting", message: "is missing from the plan", pod });
  }
  return { layout, purchases, faults: faults.concat(bindAll(layout, bindings)) };
}

const NAME_TAKEN: Fault = { rule: "accounting", message: "has the name of another node" };
