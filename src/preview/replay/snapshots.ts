import { Inventory } from "../../api/inventory.js";
import type { RawObject } from "../../api/list.js";
import { assemble } from "../../api/snapshot.js";
import { usagesOf } from "../../decide/savings/usage.js";
import { formatDuration, MINUTE } from "../../model/duration.js";
import type { Side } from "../../report/html/fleet.js";
import type { SimCluster } from "../../sim/cluster/cluster.js";
import type { PodObject } from "../../sim/objects.js";
import type { Trial } from "./trial.js";

/** Keeps a replay's nodes and pods as they were when it had the most pods, and as they end. */
export class ReplaySnapshots {
  #cluster?: SimCluster;
  #busiest = { pods: 0, done: 0, objects: [] as readonly unknown[] };

  constructor(private readonly trial: Trial) {}

  /** Of equal moments the last is kept, when the controller has had time to settle. */
  record(done: number, cluster: SimCluster): void {
    this.#cluster = cluster;
    const pods = cluster.all<PodObject>("Pod").filter(isServing).length;
    if (pods >= this.#busiest.pods) this.#busiest = { pods, done, objects: objectsOf(cluster) };
  }

  busiest(title: string): Promise<Side> {
    const { done, objects } = this.#busiest;
    const at = formatDuration(Math.round((done * this.trial.timeline.durationMs) / MINUTE) * MINUTE);
    return this.#side(`${title} (${at})`, objects);
  }

  last(title: string): Promise<Side> {
    return this.#side(title, this.#cluster ? objectsOf(this.#cluster) : []);
  }

  async #side(title: string, objects: readonly unknown[]): Promise<Side> {
    const inventory = new Inventory();
    for (const object of objects) inventory.add(object as RawObject, "the replay");
    return { title, nodes: usagesOf(await assemble(inventory, async () => this.trial.pools.map(({ pool }) => pool))) };
  }
}

function objectsOf(cluster: SimCluster): unknown[] {
  return [...cluster.all("Node"), ...cluster.all("Pod")];
}

function isServing({ metadata, spec }: PodObject): boolean {
  return Boolean(spec.nodeName) && !metadata.deletionTimestamp && metadata.ownerReferences?.[0]?.kind !== "DaemonSet";
}
