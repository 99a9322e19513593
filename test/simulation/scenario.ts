/** A small random cluster: instance types, NodePools and workloads. */
import type { InstanceType } from "../../src/model/instance-type.js";
import { CAPACITY_TYPE, ZONE } from "../../src/model/labels.js";
import { MIB } from "../../src/model/quantity.js";
import { instanceType, ZONES } from "../build.js";
import type { Dice } from "../generate/dice.js";
import { daemonSet, deployment, nodePool, onePerNode, pdb } from "../objects.js";

export const GPU = "nvidia.com/gpu";
export const MAX_REPLICAS = 6;

export interface Scenario {
  readonly types: readonly InstanceType[];
  /** By type: how much less memory its instances have than its catalog says. */
  readonly missingMemory: ReadonlyMap<string, number>;
  readonly pools: ReturnType<typeof nodePool>[];
  readonly workloads: ReturnType<typeof deployment>[];
  readonly others: object[];
}

const DEDICATED = { key: "dedicated", value: "batch", effect: "NoSchedule" };
const STARTING = { key: "agent-not-ready", effect: "NoSchedule" };

export function generateScenario(roll: Dice): Scenario {
  const types = generateTypes(roll);
  const workloads = roll.several(1, 3, (index) => generateWorkload(roll, `app-${index}`));
  const budget = () => roll.pick([{ maxUnavailable: 1 }, { maxUnavailable: "50%" }, { minAvailable: 1 }]);
  const tolerations = roll.pick([[], [{ operator: "Exists" }]]);
  return {
    types,
    missingMemory: new Map(roll.maybe(0.15, () => [roll.pick(types).name, 300 * MIB] as const)),
    pools: roll.several(1, 2, (index) => generatePool(roll, index)),
    workloads,
    others: [
      ...workloads.flatMap(({ metadata }) => roll.maybe(0.4, () => pdb(metadata.name, budget()))),
      ...roll.maybe(0.35, () => daemonSet("agent", { cpu: "100m", memory: "64Mi" }, { tolerations })),
    ],
  };
}

export function generateTypes(roll: Dice): InstanceType[] {
  const zones = ZONES.slice(0, 2);
  const sized = (name: string, cpu: number, gpus = 0) => {
    const price = (cpu * roll.between(35, 50)) / 1000 + gpus / 2;
    const offerings = zones.flatMap((zone) => [
      { zone, capacityType: "on-demand" as const, pricePerHour: price, available: true },
      { zone, capacityType: "spot" as const, pricePerHour: (price * roll.between(30, 70)) / 100, available: true },
    ]);
    return instanceType(name, cpu, 2 * cpu, price, { offerings, capacity: gpus ? { [GPU]: gpus } : {} });
  };
  return [sized("small", 2), sized("medium", 4), sized("large", 8), sized("gpu", 4, 1)];
}

function generatePool(roll: Dice, index: number) {
  const budgets = roll.pick([
    [{ nodes: "10%" }],
    [{ nodes: "1" }],
    [{ nodes: "2" }],
    [{ nodes: "50%" }, { nodes: "2" }],
    [{ nodes: "100%" }, { nodes: "0", reasons: ["Drifted"] }],
    [{ nodes: "2" }, { nodes: "1", reasons: ["Underutilized"] }],
  ]);
  const disruption = {
    consolidationPolicy: roll.pick(["WhenEmptyOrUnderutilized", "WhenEmptyOrUnderutilized", "WhenEmpty", "Balanced"]),
    consolidateAfter: roll.pick(["0s", "0s", "30s", "2m"]),
    budgets,
  };
  const limits = roll.pick([undefined, undefined, { nodes: roll.between(2, 5) }, { cpu: 4 * roll.between(2, 5) }]);
  const requirements = [
    ...roll.maybe(0.6, () => ({ key: CAPACITY_TYPE, operator: "In", values: ["on-demand"] })),
    ...roll.maybe(0.15, () => ({ key: ZONE, operator: "In", values: [ZONES[0]] })),
  ];
  return nodePool(
    `pool-${index}`,
    { disruption, limits, weight: roll.pick([undefined, 10, 50]) },
    {
      requirements,
      taints: roll.maybe(index > 0 ? 0.3 : 0, () => DEDICATED),
      startupTaints: roll.maybe(0.25, () => STARTING),
      expireAfter: roll.chance(0.1) ? "5m" : "Never",
      terminationGracePeriod: roll.chance(0.15) ? "3m" : undefined,
    },
  );
}

function generateWorkload(roll: Dice, name: string) {
  const labelSelector = { matchLabels: { app: name } };
  const spread = (whenUnsatisfiable: string) => ({
    topologySpreadConstraints: [{ topologyKey: ZONE, maxSkew: 1, whenUnsatisfiable, labelSelector }],
  });
  const rules = [
    onePerNode(name),
    spread("DoNotSchedule"),
    spread("ScheduleAnyway"),
    { nodeSelector: { [ZONE]: ZONES[1] } },
  ];
  const cpu = roll.pick([0.5, 1, 1, 1.9, 3]);
  const requests = {
    cpu,
    memory: `${Math.round(cpu * roll.pick([1024, 2000]))}Mi`,
    ...(roll.chance(0.08) && { [GPU]: 1 }),
  };
  const container = {
    readinessProbe: { initialDelaySeconds: roll.pick([0, 0, 20]) },
    lifecycle: { preStop: { sleep: { seconds: roll.pick([0, 0, 15]) } } },
  };
  const spec = { ...(roll.chance(0.55) && roll.pick(rules)), tolerations: roll.maybe(0.3, () => DEDICATED), container };
  const annotations = roll.chance(0.1) ? { "karpenter.sh/do-not-disrupt": "true" } : undefined;
  const made = deployment(name, roll.between(1, MAX_REPLICAS), requests, spec, { annotations });
  return roll.chance(0.15) ? { ...made, kind: "StatefulSet" } : made;
}
