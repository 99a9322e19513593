/** The sizes that nodes really have, which replace a catalog's estimates for NodePools and groups alike. */
import type { InstanceType } from "../../model/instance-type.js";
import { amountOf, type Resources } from "../../model/resources.js";

/** What a kubelet reports from its start. Plugins add the other resources later. */
export const KUBELET_RESOURCES: readonly string[] = ["cpu", "memory", "pods", "ephemeral-storage"];

export type ObservedSize = Pick<InstanceType, "capacity" | "allocatable">;

/** By instance type. */
export type ObservedSizes = Readonly<Record<string, ObservedSize>>;

/**
 * Adds what a node of `type` reports, and returns the same object if that is nothing new. Where nodes differ, Karpenter
 * goes by the smallest figure and Cluster Autoscaler by the newest node, so the caller says which to keep.
 */
export function withNodeSize(
  sizes: ObservedSizes,
  type: string,
  node: ObservedSize,
  keep: "smallest" | "newest",
): ObservedSizes {
  const known = keep === "smallest" ? sizes[type] : undefined;
  const allocatable = only(
    present(node.allocatable),
    (name, amount) => amount < (known?.allocatable[name] ?? Infinity),
  );
  if (Object.keys(allocatable).length === 0) return sizes;
  const capacity = only(present(node.capacity), (name) => keep === "newest" || name in allocatable);
  const size = {
    capacity: { ...known?.capacity, ...capacity },
    allocatable: { ...known?.allocatable, ...allocatable },
  };
  return { ...sizes, [type]: size };
}

/** The type with the figures that were observed, apart from the resources of `except`. It stays the same object if it can. */
export function resized(
  type: InstanceType,
  size?: Partial<ObservedSize>,
  except: readonly string[] = [],
): InstanceType {
  if (!size) return type;
  const [capacity, allocatable] = (["capacity", "allocatable"] as const).map((field) =>
    only(size[field] ?? {}, (name, amount) => !except.includes(name) && amount !== amountOf(type[field], name)),
  );
  if (Object.keys({ ...capacity, ...allocatable }).length === 0) return type;
  return { ...type, capacity: { ...type.capacity, ...capacity }, allocatable: { ...type.allocatable, ...allocatable } };
}

/** The resources that have been reported. A device plugin reports 0 before it reports its devices. */
export function present(resources: Resources): Resources {
  return only(resources, (_name, amount) => amount > 0);
}

function only(resources: Resources, keeps: (name: string, amount: number) => boolean): Resources {
  return Object.fromEntries(Object.entries(resources).filter(([name, amount]) => keeps(name, amount)));
}
