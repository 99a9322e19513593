import { refusal } from "../../src/check/filter.js";
import { Layout } from "../../src/check/layout.js";
import type { Solution } from "../../src/model/plan.js";
import type { Snapshot } from "../../src/model/snapshot.js";
import { dice } from "../generate/dice.js";

/** The cluster with the plan's nodes launched and none of its pods bound. */
export function launched(cluster: Snapshot, solution: Solution): Layout {
  const layout = new Layout(cluster, "scheduler");
  for (const node of solution.nodes) layout.launch(node);
  return layout;
}

/** An order in which the scheduler's filters pass each pod of the plan, found by trying shuffles. */
export function bindingOrder(cluster: Snapshot, solution: Solution) {
  const pods = new Map(cluster.pods.map((pod) => [pod.id, pod]));
  const bindings = [...solution.existingNodes, ...solution.nodes].flatMap(({ name, pods: ids }) =>
    ids.map((id) => ({ pod: pods.get(id), name })),
  );
  const d = dice(1);
  const isRuled = ({ pod }) => pod.shape.spreads.length + pod.shape.affinity.length > 0;
  for (let attempt = 0; attempt < 2000; attempt++) {
    const layout = launched(cluster, solution);
    const waiting = d
      .shuffle(bindings)
      .sort((a, b) => (attempt % 2 === 0 ? Number(isRuled(b)) - Number(isRuled(a)) : 0));
    const order = [];
    for (;;) {
      const next = waiting.findIndex(({ pod, name }) => !refusal(layout, pod, layout.hosts.get(name)));
      if (next < 0) break;
      const [binding] = waiting.splice(next, 1);
      layout.bind(binding.pod, layout.hosts.get(binding.name));
      order.push(binding);
    }
    if (waiting.length === 0) return order;
  }
  return undefined;
}
