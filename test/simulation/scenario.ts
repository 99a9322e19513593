/** A small random cluster: instance types and workloads. */
import { MINUTE } from "../../src/model/duration.js";
import type { InstanceType } from "../../src/model/instance-type.js";
import { ZONE } from "../../src/model/labels.js";
import { MIB } from "../../src/model/quantity.js";
import { instanceType, ZONES } from "../build.js";
import type { Dice } from "../generate/dice.js";
import { daemonSet, deployment, onePerNode, pdb } from "../objects.js";

const GPU = "nvidia.com/gpu";
/** Most histories are short, so that there can be many. A fault needs few nodes to show, and a budget needs more. */
const SIZES = [
  ...Array(3).fill({ workloads: 2, replicas: 3, stormMs: 3 * MINUTE }),
  { workloads: 3, replicas: 6, stormMs: 6 * MINUTE },
];

export interface Scenario {
  readonly types: readonly InstanceType[];
  /** By type: how much less memory its instances have than its catalog says. */
  readonly missingMemory: ReadonlyMap<string, number>;
  readonly maxReplicas: number;
  /** How long the faults go on. */
  readonly stormMs: number;
  readonly workloads: ReturnType<typeof deployment>[];
  readonly others: object[];
}

export const DEDICATED = { key: "dedicated", value: "batch", effect: "NoSchedule" };

export function generateScenario(roll: Dice): Scenario {
  const types = generateTypes(roll);
  const size = roll.pick(SIZES);
  const workloads = roll.several(1, size.workloads, (index) => generateWorkload(roll, `app-${index}`, size.replicas));
  const budget = () => roll.pick([{ maxUnavailable: 1 }, { maxUnavailable: "50%" }, { minAvailable: 1 }]);
  const tolerations = roll.pick([[], [{ operator: "Exists" }]]);
  return {
    types,
    missingMemory: new Map(roll.maybe(0.15, () => [roll.pick(types).name, 300 * MIB] as const)),
    maxReplicas: size.replicas,
    stormMs: size.stormMs,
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

function generateWorkload(roll: Dice, name: string, maxReplicas: number) {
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
  const made = deployment(name, roll.between(1, maxReplicas), requests, spec, { annotations });
  return roll.chance(0.15) ? { ...made, kind: "StatefulSet" } : made;
}
