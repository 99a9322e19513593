import { addTo } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import type { Pod, PodShape, Volume } from "../../model/pod.js";
import { pendingPods } from "../../model/pods-by-node.js";
import { amountOf, type Resources, sum } from "../../model/resources.js";
import { runningPods } from "../../model/running-pods.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { CapacityIndex } from "./capacity-index.js";
import type { Devices } from "./devices.js";
import type { NodeMarket } from "./market.js";
import { attachLimit } from "./offer-table.js";

interface Attachments {
  /** The dimension of each volume that no other pod uses. */
  readonly own: readonly number[];
  readonly shared: readonly Volume[];
}

const NO_ATTACHMENTS: Attachments = { own: [], shared: [] };
/** What the pods of a running node ask for. */
const requested = new WeakMap<readonly Pod[], Resources>();

export function volumeKey({ driver, id }: Volume): string {
  return `${driver} ${id}`;
}

/** What a node can run out of: each resource that a pending pod asks for, each CSI driver with a limit, then devices. */
export class Dimensions {
  readonly resources: readonly string[];
  readonly count: number;
  private readonly drivers: readonly string[];
  /** How many pending pods use each volume. */
  private readonly users = new Map<string, number>();

  constructor(
    shapes: readonly PodShape[],
    pending: readonly Pod[],
    private readonly snapshot: Snapshot,
    limits: () => Resources[],
    readonly devices?: Devices,
  ) {
    const resources = new Set(["pods"]);
    for (const { requests } of shapes) for (const name in requests) if (requests[name]! > 0) resources.add(name);
    this.resources = [...resources].sort();
    const drivers = [...new Set(pending.flatMap(({ volumes }) => volumes.map(({ driver }) => driver)))];
    const known = drivers.length > 0 ? limits() : [];
    this.drivers = drivers.filter((driver) => known.some((limit) => Object.hasOwn(limit, driver))).sort();
    this.count = this.resources.length + this.drivers.length + (devices?.dimensions.length ?? 0);
    if (this.drivers.length === 0) return;
    for (const { volumes } of pendingPods(snapshot))
      for (const volume of volumes) addTo(this.users, volumeKey(volume), 1);
  }

  /** The dimension of a CSI driver's attachments, or -1 for a driver with no limit. */
  ofDriver(driver: string): number {
    const index = this.drivers.indexOf(driver);
    return index < 0 ? -1 : this.resources.length + index;
  }

  attachments(volumes: readonly Volume[]): Attachments {
    if (volumes.length === 0) return NO_ATTACHMENTS;
    const limited = this.limited(volumes);
    const { byVolume } = runningPods(this.snapshot);
    const isShared = (volume: Volume): boolean => this.users.get(volumeKey(volume))! > 1 || byVolume.has(volume.id);
    return {
      own: limited.filter((volume) => !isShared(volume)).map(({ driver }) => this.ofDriver(driver)),
      shared: limited.filter(isShared),
    };
  }

  /** By dimension, the room of the options for sale. */
  ofOptions(market: NodeMarket): CapacityIndex[] {
    return [
      ...this.resources.map((it) => market.table.room(it)),
      ...this.drivers.map((it) => market.table.attachments(it)),
      ...(this.devices?.capacities() ?? []),
    ];
  }

  /** What is left on a running node. Undefined if it is overfull in any resource, or has less of one than `least`. */
  ofNode(
    { allocatable, volumeLimits }: Node,
    index: number,
    pods: readonly Pod[],
    least: Float64Array,
  ): { room: Float64Array; volumes: Set<string> } | undefined {
    const used = memo(requested, pods, () => sum(pods.map(({ shape }) => shape.requests)));
    const room = this.resources.map((name) => amountOf(allocatable, name) - amountOf(used, name));
    const isShort = (amount: number, at: number): boolean => amount < least[at]!;
    if (room.some(isShort)) return undefined;
    for (const name in used) if (used[name]! > amountOf(allocatable, name)) return undefined;
    const attached = this.drivers.length > 0 ? this.limited(pods.flatMap(({ volumes }) => volumes)) : [];
    for (const name of this.drivers)
      room.push(Math.max(attachLimit(volumeLimits, name) - attached.filter(({ driver }) => driver === name).length, 0));
    if (this.devices) room.push(...this.devices.amountsIn(this.devices.ofNode[index]));
    return room.some(isShort) ? undefined : { room: new Float64Array(room), volumes: new Set(attached.map(volumeKey)) };
  }

  private limited(volumes: readonly Volume[]): Volume[] {
    const distinct = new Map(volumes.map((volume) => [volumeKey(volume), volume]));
    return [...distinct.values()].filter(({ driver }) => this.drivers.includes(driver));
  }
}
