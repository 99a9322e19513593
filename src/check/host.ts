import { type Device, type DeviceAllocation, NO_DEVICES } from "../model/device.js";
import { type Labels, withLabel } from "../model/labels.js";
import type { Node } from "../model/node.js";
import { NODE_NAME_FIELD, type Pod } from "../model/pod.js";
import { amountOf, type Resources, sum } from "../model/resources.js";
import type { Taint } from "../model/taint.js";

export type HostFacts = Pick<
  Node,
  "name" | "labels" | "taints" | "allocatable" | "volumeLimits" | "devices" | "deviceAllocations"
>;

/** A node and the pods on it. */
export class Host {
  readonly name: string;
  /** The node's labels, and its name under the key that `matchFields` uses. */
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly allocatable: Resources;
  readonly volumeLimits: Resources;
  readonly devices: readonly Device[];
  readonly deviceAllocations?: readonly DeviceAllocation[];
  private bound?: Set<Pod>;
  private requested?: Record<string, number>;

  /** `expected` are its devices unless `facts` has them, and `first` are the pods that it starts with. */
  constructor(
    facts: HostFacts,
    expected = NO_DEVICES,
    private readonly first: readonly Pod[] = [],
  ) {
    this.name = facts.name;
    this.labels = withLabel(facts.labels, NODE_NAME_FIELD, facts.name);
    this.taints = facts.taints;
    this.allocatable = facts.allocatable;
    this.volumeLimits = facts.volumeLimits ?? {};
    this.devices = facts.devices ?? expected;
    this.deviceAllocations = facts.deviceAllocations;
  }

  /** This and `used` are made on first use, since a check looks at few of a cluster's nodes. */
  get pods(): Set<Pod> {
    this.bound ??= new Set(this.first);
    return this.bound;
  }

  get used(): Resources {
    this.requested ??= sum([...this.pods].map(({ shape }) => shape.requests));
    return this.requested;
  }

  count(pod: Pod, change: 1 | -1): void {
    if (change > 0) this.pods.add(pod);
    else this.pods.delete(pod);
    const { requested } = this;
    if (!requested) return;
    const { requests } = pod.shape;
    for (const name in requests) requested[name] = amountOf(requested, name) + change * (requests[name] ?? 0);
  }
}
