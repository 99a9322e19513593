/** Describes each slot of a group, which is one unit of its size, as the node that plans see. */
import { toNode } from "../../api/node/merge.js";
import type { NodeRecord } from "../../api/node/record.js";
import { present } from "../../api/observed/sizes.js";
import { GPU } from "../../decide/groups/scale-down.js";
import { HOSTNAME, type Labels, ZONE } from "../../model/labels.js";
import { isReady, type Node } from "../../model/node.js";
import type { Pool } from "../../model/pool.js";
import { amountOf, type Resources } from "../../model/resources.js";
import { formatTaint, sameTaint, type Taint, withoutTaints, withTaints } from "../../model/taint.js";
import { STRAY_TAINT_GRACE_MS } from "../lifecycle/stray-taints.js";
import type { GroupSlot } from "./group-state.js";
import { DELETION_CANDIDATE, hasStaleMarks, isLasting, isStartupTaint, restored } from "./marks.js";
import { createdAt } from "./observed-template.js";
import { type GroupSettings, gpuResource } from "./settings.js";

export const ACCELERATOR = "k8s.amazonaws.com/accelerator";
/** Resources that a plugin reports some time after its node is Ready. */
const LATE_RESOURCE = /\/(gpu|neuron|gaudi|PrivateIPv4Address)$/;

/** The node that is expected of a slot which has no Node yet. */
export function expectedNode(slot: GroupSlot, pool: Pool): Node {
  const [type] = pool.instanceTypes;
  const { capacity = {}, allocatable = {}, volumeLimits, offerings = [] } = type ?? {};
  return {
    ...{ name: slot.key, taints: pool.taints, capacity, allocatable, volumeLimits, pool: pool.name },
    labels: { ...type?.labels, [ZONE]: slot.zone, [HOSTNAME]: slot.key },
    phase: "starting",
    pricePerHour: offerings.find(({ zone }) => zone === slot.zone)?.pricePerHour ?? undefined,
    providerId: slot.instance?.providerId,
  };
}

/** The node without our soft taint, and without the marks that are about to be lifted. */
export function plainNode(
  slot: GroupSlot,
  record: NodeRecord,
  volumeLimits: Resources | undefined,
  settings: GroupSettings,
): Node {
  const { taints, unschedulable } =
    hasStaleMarks(record) && !slot.instance?.terminating ? restored(record, settings) : record;
  const node = toNode({
    node: { ...record, unschedulable, taints: withoutTaints(taints, DELETION_CANDIDATE) },
    volumeLimits,
  });
  return { ...node, capacity: withGpuType(node.capacity, node.labels) };
}

/** The node as it will be once its temporary taints are lifted and its plugins have reported. */
export function startingNode(node: Node, expected: Node, settings: GroupSettings): Node {
  const cordon = node.taints.filter((taint) => !isLasting(taint, settings) && !isStartupTaint(taint, settings));
  return {
    ...node,
    phase: "starting",
    labels: { ...expected.labels, ...node.labels },
    taints: withTaints(expected.taints, cordon),
    capacity: { ...expected.capacity, ...present(node.capacity) },
    allocatable: { ...expected.allocatable, ...present(node.allocatable) },
    volumeLimits: { ...expected.volumeLimits, ...node.volumeLimits },
  };
}

/** A warm pool's instance may come back to a Node that is much older. */
export function bootedAt(slot: GroupSlot, record: NodeRecord): number {
  return Math.max(createdAt(record), slot.inherited ? 0 : slot.since);
}

/** Why a new node is not usable yet, to follow "the node". */
export function whyNotUsable(
  record: NodeRecord,
  pool: Pool | undefined,
  ageMs: number,
  settings: GroupSettings,
): string | undefined {
  if (!isReady(record) || record.conditions.length === 0) return "is not Ready";
  // A CNI may taint each new node for a while, though nobody has named its taint.
  const mayPass = (taint: Taint): boolean =>
    ageMs < STRAY_TAINT_GRACE_MS &&
    taint.effect !== "PreferNoSchedule" &&
    isLasting(taint, settings) &&
    pool?.taints.some((known) => sameTaint(known, taint)) === false;
  const taint = record.taints.find((each) => isStartupTaint(each, settings) || mayPass(each));
  if (taint) return `still has the taint ${formatTaint(taint)}`;
  const expected = Object.keys(pool?.instanceTypes[0]?.allocatable ?? {});
  const late = expected.find((name) => LATE_RESOURCE.test(name) && amountOf(record.allocatable, name) <= 0);
  return late && `has no ${late}`;
}

export function withGpuType(capacity: Resources, labels: Labels): Resources {
  const type = labels[ACCELERATOR];
  return type && capacity[GPU] ? { ...capacity, [gpuResource(type)]: capacity[GPU] } : capacity;
}
