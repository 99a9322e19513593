/** Predicts the devices of nodes that don't exist yet. */
import type { Device, DeviceTemplate } from "../../model/device.js";
import { groupBy } from "../../model/group-by.js";
import type { InstanceType } from "../../model/instance-type.js";
import { type Labels, NODE_POOL } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Pool } from "../../model/pool.js";
import { type SelectorTerms, selectorOf } from "../../model/requirement.js";
import { amountOf } from "../../model/resources.js";
import { toNodeSelector } from "../selector.js";
import { NVIDIA_DRIVER, nvidiaSliceOf } from "./nvidia.js";
import { type Declaration, sliceContents } from "./records.js";
import type { DeviceSelector } from "./selector.js";
import type { Sighting } from "./sightings.js";
import { devicesOf, pluginDevices } from "./slices.js";

export interface DeviceEvidence {
  readonly pools: readonly Pool[];
  readonly sightings: readonly Sighting[];
  readonly declarations: readonly Declaration[];
  /** The extended resources that a DeviceClass serves. */
  readonly served: readonly string[];
  readonly selectors: readonly DeviceSelector[];
}

const ANY_NODE: SelectorTerms = [[]];
const NEW_NODE = "new-node";

/**
 * The best evidence comes first: a node of the same pool and type, a declaration, a node of the same type in another
 * pool, and the built-in table. A declaration goes before another pool's node because pools partition GPUs differently.
 */
export function templatesOf({ pools, sightings, declarations, served, selectors }: DeviceEvidence): DeviceTemplate[] {
  const seen = sightings.map(({ instanceType, nodePool, driver, pools, keepsTaints }) => ({
    ...{ instanceType, driver, terms: [selectorOf(poolLabel(nodePool))] },
    devices: pools
      .flatMap((pool) => devicesOf(pool, selectors))
      .map((device) => (keepsTaints ? device : { ...device, taints: [] })),
  }));
  const declared = declarations.flatMap(({ driver, pools }) =>
    pools.map(({ nodeSelectorTerms, resourceSlices: slices }) => ({
      driver,
      terms: nodeSelectorTerms.map(toNodeSelector),
      devices: devicesOf({ driver, name: NEW_NODE, slices }, selectors),
    })),
  );
  const elsewhere = seen.filter(({ devices }) => devices.length > 0).map((it) => ({ ...it, terms: ANY_NODE }));
  return [...seen, ...declared, ...elsewhere, ...builtIn(pools, selectors), ...plugged(pools, served)];
}

function poolLabel(nodePool: string | undefined): Labels {
  return nodePool === undefined ? {} : { [NODE_POOL]: nodePool };
}

function builtIn(pools: readonly Pool[], selectors: readonly DeviceSelector[]): DeviceTemplate[] {
  const types = [...new Set(pools.map(({ instanceTypes }) => instanceTypes))].flat();
  const alike = new Map<string, Device[]>();
  return [...groupBy(types, ({ name }) => name)].flatMap(([instanceType, [type]]) => {
    const slice = type && nvidiaSliceOf(type);
    if (!slice) return [];
    const devices = memo(alike, JSON.stringify(slice), () =>
      devicesOf({ driver: NVIDIA_DRIVER, name: NEW_NODE, slices: [sliceContents.parse(slice)] }, selectors),
    );
    return { instanceType, driver: NVIDIA_DRIVER, terms: ANY_NODE, devices };
  });
}

/** What device plugins will report of the resources that DeviceClasses serve too. */
function plugged(pools: readonly Pool[], served: readonly string[]): DeviceTemplate[] {
  const alike = new Map<string, Device[]>();
  const ofType = (pool: Pool, { name, allocatable, variants = [] }: InstanceType): DeviceTemplate[] =>
    [...variants, { labels: {}, allocatable }].flatMap((variant) => {
      const counts = served.map((resource) => amountOf({ ...allocatable, ...variant.allocatable }, resource));
      if (!counts.some(Boolean)) return [];
      const devices = memo(alike, counts.join(), () => served.flatMap((it, at) => pluginDevices(it, counts[at] ?? 0)));
      const terms = [selectorOf({ ...poolLabel(pool.labels[NODE_POOL]), ...variant.labels })];
      return { instanceType: name, driver: "", terms, devices };
    });
  return served.length > 0 ? pools.flatMap((pool) => pool.instanceTypes.flatMap((type) => ofType(pool, type))) : [];
}
