/**
 * A plan counts a pod that is being moved where it is going, and the scheduler counts it where it is. So the scheduler
 * may refuse a pod until that other one has moved, while the other waits for the first to be ready.
 */
import { maySelect, type PodShape, reachesBeyondNode } from "../../model/pod.js";
import type { Cluster } from "../state/cluster.js";
import type { Stranding } from "../steering/reservations.js";

export class Standoffs {
  private readonly refused = new Set<PodShape>();

  constructor(private readonly cluster: Cluster) {}

  stranded({ pod, cause }: Stranding): void {
    if (cause === "refused") this.refused.add(pod.shape);
  }

  /**
   * The ids of the pods that the next plan must count where they are: those on leaving nodes that bear on a pod which
   * was refused since the last plan. They lose their nominations, and get others once that pod has its place.
   */
  resolve(): ReadonlySet<string> {
    const { cluster } = this;
    const refused = [...this.refused];
    this.refused.clear();
    if (refused.length === 0) return new Set();
    const staying = cluster
      .stateNodes()
      .flatMap(({ key, name }) => (cluster.isLeaving(key) ? cluster.podsOn(name) : []))
      .filter(({ pod }) => pod.deletedAt === undefined && refused.some((shape) => bearsOn(pod.shape, shape)))
      .map(({ pod }) => pod.id);
    for (const nomination of staying.flatMap((id) => cluster.nominations.of(id) ?? []))
      cluster.nominations.delete(nomination);
    return new Set(staying);
  }
}

/** Whether a running pod may decide where a pending one can go, beyond its own node. */
function bearsOn(running: PodShape, pending: PodShape): boolean {
  const spreads = pending.spreads
    .filter(reachesBeyondNode)
    .map(({ selector }) => ({ selector, namespaces: [pending.namespace] }));
  return (
    [...pending.affinity, ...pending.antiAffinity.filter(reachesBeyondNode), ...spreads].some((term) =>
      maySelect(term, running),
    ) || running.antiAffinity.some((term) => reachesBeyondNode(term) && maySelect(term, pending))
  );
}
