import { expectedDevices } from "../model/device.js";
import { memo } from "../model/memo.js";
import { type NodeOption, type NodeTemplate, nodeOptions, nodeTemplates } from "../model/node-option.js";
import { daemonSetsOn, type Pod, type PodShape } from "../model/pod.js";
import { pendingPods, podsOn } from "../model/pods-by-node.js";
import type { Pool } from "../model/pool.js";
import { runningPods } from "../model/running-pods.js";
import { namespaceLabels, type Snapshot } from "../model/snapshot.js";
import { Host, type HostFacts } from "./host.js";
import { PodIndex } from "./pod-index.js";

/** A cluster as the scheduler sees it, to which nodes and pods are added one at a time. */
export class Layout {
  readonly hosts = new Map<string, Host>();
  readonly podIndex: PodIndex;
  /** Replaced whenever a node comes or goes, so that a rule can key what it works out on it. */
  nodesEpoch: object = {};
  /** The same, for any change at all. */
  epoch: object = {};
  private pending?: ReadonlySet<PodShape>;
  private readonly templates = new Map<Pool, readonly NodeTemplate[]>();

  /** A `planner` spreads pods over the nodes that pools could launch too. A `scheduler` knows only those that exist. */
  constructor(
    readonly snapshot: Snapshot,
    readonly view: "planner" | "scheduler" = "planner",
  ) {
    for (const node of snapshot.nodes) this.addHost(node, podsOn(snapshot, node.name));
    this.podIndex = new PodIndex(
      (namespace) => namespaceLabels(snapshot, namespace),
      runningPods(snapshot).byShape,
      new Map(this.hosts),
    );
  }

  addNode(facts: HostFacts): Host {
    return this.addHost(facts, []);
  }

  /** Adds a node that is yet to be launched, with the DaemonSet pods that it will get. */
  launch(facts: HostFacts): Host {
    const host = this.addNode(facts);
    for (const { id, shape } of daemonSetsOn(this.snapshot.daemonSets, host.labels, host.taints)) {
      this.bind({ id, shape, volumes: [] }, host);
    }
    return host;
  }

  removeNode(name: string): void {
    const host = this.hosts.get(name);
    if (!host) return;
    for (const pod of host.pods) this.unbind(pod, host);
    this.hosts.delete(name);
    this.nodesEpoch = this.epoch = {};
  }

  bind(pod: Pod, host: Host): void {
    this.count(pod, host, 1);
  }

  unbind(pod: Pod, host: Host): void {
    this.count(pod, host, -1);
  }

  optionsOf(pool: Pool): readonly NodeOption[] {
    return nodeOptions(pool, this.pendingShapes());
  }

  templatesOf(pool: Pool): readonly NodeTemplate[] {
    return memo(this.templates, pool, () => nodeTemplates(pool, this.pendingShapes()));
  }

  private addHost(facts: HostFacts, pods: readonly Pod[]): Host {
    const host = new Host(facts, expectedDevices(this.snapshot.deviceTemplates, facts.labels), pods);
    this.hosts.set(host.name, host);
    this.nodesEpoch = this.epoch = {};
    return host;
  }

  private pendingShapes(): ReadonlySet<PodShape> {
    this.pending ??= new Set(pendingPods(this.snapshot).map((pod) => pod.shape));
    return this.pending;
  }

  private count(pod: Pod, host: Host, change: 1 | -1): void {
    host.count(pod, change);
    this.podIndex.count(pod, host, change);
    this.epoch = {};
  }
}
