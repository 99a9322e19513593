/**
 * The scheduler gives each pod the first devices that fit, so a small share that is bound early can leave no GPU with
 * room for a large one. A node's nominated pods are therefore let in by turns, in an order in which they all fit.
 */

import { pinRefusal } from "../../check/rules/devices.js";
import { type DeviceClaims, keyOfClaims } from "../../model/device.js";
import { DeviceAllocator } from "../../model/device-allocator.js";
import { withLabel } from "../../model/labels.js";
import type { Node } from "../../model/node.js";
import { claimsToAllocate, NODE_NAME_FIELD } from "../../model/pod.js";
import type { Cluster } from "../state/cluster.js";
import { isSteerable, type Nomination } from "./nominations.js";

/** It answers for one moment, since it reads the node's claims only once. */
export class DeviceQueue {
  private reserved?: ReadonlySet<string>;

  constructor(
    private readonly cluster: Pick<Cluster, "devices" | "nomineeOf" | "podsOn" | "podOf">,
    private readonly node: Node,
  ) {}

  /** The nominations whose pods may be bound now: those that need no device, and those whose turn it is. */
  due(nominations: readonly Nomination[]): readonly Nomination[] {
    const queued = nominations.filter((it) => it.from === undefined && isSteerable(it) && this.claimsOf(it));
    const waiting = queued.flatMap((it) => [this.claimsOf(it) ?? []]);
    if (new Set(waiting.map(keyOfClaims)).size < 2) return nominations;
    const order = this.arrange(waiting)?.map(keyOfClaims);
    if (!order) return nominations;
    const unlike = order.findIndex((key) => key !== order[0]);
    const turn = queued.filter((it) => keyOfClaims(this.claimsOf(it) ?? []) === order[0]).slice(0, unlike);
    // A gang's pods are bound all at once, so none can wait for another.
    return nominations.filter((it) => !queued.includes(it) || turn.includes(it) || it.pod.gang);
  }

  /** The nominations for which the node has no devices, with the earlier ones served first. */
  misfits(nominations: readonly Nomination[]): Nomination[] {
    const { cluster, node } = this;
    const labels = withLabel(node.labels, NODE_NAME_FIELD, node.name);
    const pinned = nominations.filter((it) => pinRefusal(cluster.nomineeOf(it).shape, labels));
    const claiming = nominations.filter((it) => this.claimsOf(it));
    if (claiming.length === 0 || !cluster.devices.knows(node)) return pinned;
    const bound = cluster.podsOn(node.name).map((record) => cluster.podOf(record));
    const kept = claimsToAllocate(bound, node.name);
    if (this.arrange([...kept, ...claiming.map((it) => this.claimsOf(it) ?? [])])) return pinned;
    const unmet = claiming.filter((nomination) => {
      const claims = this.claimsOf(nomination) ?? [];
      return !(this.arrange([...kept, claims]) && kept.push(claims));
    });
    return [...pinned, ...unmet];
  }

  /** What the pod has yet to be given. */
  private claimsOf(nomination: Nomination): DeviceClaims | undefined {
    const pod = this.cluster.nomineeOf(nomination);
    const { deviceClaims } = pod.shape;
    if (!deviceClaims) return undefined;
    this.reserved ??= this.cluster.devices.reservedOn(this.node.name);
    return this.reserved.has(pod.id) ? undefined : deviceClaims;
  }

  private arrange(pods: readonly DeviceClaims[]): DeviceClaims[] | undefined {
    const allocator = DeviceAllocator.of(this.cluster.devices.on(this.node));
    return allocator.arrange(pods, allocator.usageOf(this.node.deviceAllocations));
  }
}
