import { MINUTE } from "../model/duration.js";
import type { InstanceType } from "../model/instance-type.js";
import { INSTANCE_TYPE, type Labels, ZONE } from "../model/labels.js";
import type { Pool, ScaleDownRules } from "../model/pool.js";
import { amountOf, type Resources } from "../model/resources.js";
import type { Group, GroupTemplate } from "./groups.js";

/** Cluster Autoscaler's. */
export const DEFAULT_SCALE_DOWN: ScaleDownRules = {
  utilizationThreshold: 0.5,
  gpuUtilizationThreshold: 0.5,
  unneededMs: 10 * MINUTE,
  unreadyMs: 20 * MINUTE,
  ignoresDaemonSets: false,
  ignoresMirrorPods: false,
  keepsSystemPods: true,
  systemPodTimeoutMs: 60 * MINUTE,
  keepsLocalStorage: true,
  keepsCustomControllerPods: true,
  minReplicas: 0,
};

/** The group's own options win over `scaleDown`. */
export function groupPool(group: Group, template: GroupTemplate, scaleDown = DEFAULT_SCALE_DOWN): Pool {
  const { name, minSize, maxSize, evensZones, problem } = group;
  return {
    name,
    weight: 0,
    requirements: [],
    labels: template.labels,
    taints: template.taints,
    startupTaints: [],
    limits: { nodes: maxSize },
    instanceTypes: [leastOf(template)],
    disruption: { consolidationPolicy: "WhenEmptyOrUnderutilized", consolidateAfterMs: 0, budgets: [] },
    annotations: {},
    group: { minSize, evensZones, scaleDown: { ...scaleDown, ...group.scaleDown } },
    blocked: problem ?? template.doubt,
  };
}

/** What every one of its types offers, under the name and price of the first, which the cloud tries first. */
function leastOf({ types, labels }: GroupTemplate): InstanceType {
  const limited = types.flatMap(({ volumeLimits }) => (volumeLimits ? [volumeLimits] : []));
  return {
    ...types[0],
    // A type's label that differed from the pool's would leave the pool with nothing to launch.
    labels: { ...sharedLabels(types.map((type) => type.labels)), ...labels },
    capacity: least(types.map(({ capacity }) => capacity)),
    allocatable: least(types.map(({ allocatable }) => allocatable)),
    volumeLimits: limited.length > 0 ? least(limited) : undefined,
  };
}

/** Of a node with these labels. One whose type the group no longer launches is priced as a new one. */
export function priceOf({ types }: GroupTemplate, labels: Labels): number | undefined {
  const { offerings } = types.find(({ name }) => name === labels[INSTANCE_TYPE]) ?? types[0];
  return (offerings.find(({ zone }) => zone === labels[ZONE]) ?? offerings[0])?.pricePerHour ?? undefined;
}

function sharedLabels([first = {}, ...others]: readonly Labels[]): Labels {
  return Object.fromEntries(
    Object.entries(first).filter(([key, value]) => others.every((each) => each[key] === value)),
  );
}

function least(all: readonly Resources[]): Resources {
  const amounts = Object.keys(all[0] ?? {}).map(
    (name) => [name, Math.min(...all.map((each) => amountOf(each, name)))] as const,
  );
  return Object.fromEntries(amounts.filter(([, amount]) => amount > 0));
}
