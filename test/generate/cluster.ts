import { refusal } from "../../src/check/filter.js";
import { Layout } from "../../src/check/layout.js";
import type { InstanceType, Offering } from "../../src/model/instance-type.js";
import { ARCH, INSTANCE_TYPE } from "../../src/model/labels.js";
import type { Node } from "../../src/model/node.js";
import { nodeOptions } from "../../src/model/node-option.js";
import { daemonSetsOn, type Pod } from "../../src/model/pod.js";
import type { Pool } from "../../src/model/pool.js";
import type { Requirement } from "../../src/model/requirement.js";
import type { Snapshot } from "../../src/model/snapshot.js";
import { instanceType, node, pool, replicas, snapshot, ZONES } from "../build.js";
import { type Dice, dice } from "./dice.js";
import { APPS, DEDICATED, GPU, generateDaemonShape, generateShape, nodeRequirement, TEAM } from "./shapes.js";

export const DRIVER = "disk.example.com";

/** A small cluster that draws on every rule, with some pods running where the scheduler would have let them. */
export function generateCluster(seed: number): Snapshot {
  const d = dice(seed);
  const types = d.several(3, 8, (index) => generateType(d, index));
  const pools = d.several(1, 3, (index) => generatePool(d, index, types));
  const daemonSets = d.several(0, 2, (index) => ({
    id: `default/agent-${index}`,
    shape: generateDaemonShape(d, `agent-${index}`),
  }));
  const nodes = d.chance(0.6) ? d.several(1, 4, (index) => generateNode(d, index, d.pick(pools))).flat() : [];
  const daemons = nodes.flatMap(({ name, labels, taints }) =>
    daemonSetsOn(daemonSets, labels, taints).map(
      ({ id, shape }): Pod => ({
        id: `${id}-${name}`,
        shape,
        volumes: [],
        nodeName: name,
        owner: { kind: "DaemonSet", name: id.slice("default/".length) },
      }),
    ),
  );
  const cluster = snapshot({
    pools,
    nodes,
    daemonSets,
    pods: daemons,
    namespaces: new Map([[d.pick(["default", "other"]), { stage: "live" }]]),
    limits: d.chance(0.08) ? { nodes: d.between(2, 8) } : {},
  });
  const pods = APPS.slice(0, d.between(1, APPS.length)).flatMap((app) => generatePods(d, app));
  return { ...cluster, pods: [...daemons, ...runSome(d, cluster, pods)] };
}

function generateType(d: Dice, index: number): InstanceType {
  const cpu = d.pick([2, 4, 8, 16]);
  const memory = cpu * d.pick([2, 4, 8]);
  const gpus = d.chance(0.2) ? d.between(1, 2) : 0;
  const price = cpu * 0.03 + memory * 0.004 + gpus * 0.5 + d.between(0, 20) / 1000;
  const offer = (zone: string, capacityType: Offering["capacityType"], share: number): Offering => ({
    zone,
    capacityType,
    pricePerHour: Number((price * share).toFixed(4)),
    available: d.chance(0.95),
  });
  const zones = d.chance(0.8) ? ZONES : d.shuffle(ZONES).slice(0, 2);
  return instanceType(`type-${index}`, cpu, memory, price, {
    labels: { [ARCH]: d.chance(0.75) ? "amd64" : "arm64", generation: String(d.between(4, 8)) },
    capacity: { pods: d.pick([6, 12, 110]), ...(gpus > 0 && { [GPU]: gpus }) },
    volumeLimits: d.chance(0.6) ? { [DRIVER]: d.between(1, 4) } : undefined,
    offerings: [
      ...zones.map((zone) => offer(zone, "on-demand", 1)),
      ...(d.chance(0.5) ? zones.map((zone) => offer(zone, "spot", d.between(30, 60) / 100)) : []),
      ...d.maybe(0.1, () => ({
        ...offer(d.pick(zones), "reserved", 0.01),
        stock: { id: `stock-${index}`, remaining: d.between(0, 2) },
      })),
    ],
  });
}

function generatePool(d: Dice, index: number, types: InstanceType[]): Pool {
  const team = d.pick(["none", "none", "fixed", "open"]);
  return pool(`pool-${index}`, types, {
    weight: d.pick([0, 0, 10]),
    labels: team === "fixed" ? { [TEAM]: d.pick(["red", "blue"]) } : {},
    requirements: [
      ...d.maybe(0.4, () => nodeRequirement(d)),
      ...d.maybe<Requirement>(0.1, () => ({
        key: INSTANCE_TYPE,
        operator: "Exists",
        values: [],
        minValues: d.between(2, 3),
      })),
      ...(team === "open" ? [{ key: TEAM, operator: "In" as const, values: ["red", "blue"] }] : []),
    ],
    taints: d.maybe(index === 0 ? 0.1 : 0.4, () => ({
      ...DEDICATED,
      effect: d.pick(["NoSchedule", "NoSchedule", "PreferNoSchedule"] as const),
    })),
    limits: d.chance(0.2) ? d.pick<Pool["limits"]>([{ cpu: d.between(4, 40) * 1000 }, { nodes: d.between(1, 5) }]) : {},
  });
}

function generateNode(d: Dice, index: number, from: Pool): Node[] {
  const options = nodeOptions(from);
  if (options.length === 0) return [];
  const { type, labels, offering } = d.pick(options);
  return [
    node(`node-${index}`, type, {
      labels,
      taints: from.taints,
      pool: from.name,
      volumeLimits: type.volumeLimits,
      pricePerHour: offering.pricePerHour ?? undefined,
      phase: d.chance(0.9) ? "running" : "leaving",
    }),
  ];
}

function generatePods(d: Dice, app: string): Pod[] {
  const shape = generateShape(d, app);
  const disks = shape.volumeTopology.length > 0 || d.chance(0.1) ? d.pick(["own", "own", "shared"]) : "none";
  return replicas(app, d.pick([1, 1, 2, 3, 4, 6, 9]), shape).map((pod, index) => {
    if (disks === "none") return pod;
    if (disks === "shared") return { ...pod, volumes: [{ driver: DRIVER, id: app }] };
    // As a StatefulSet's: no two have the same labels.
    return {
      ...pod,
      shape: { ...shape, labels: { ...shape.labels, index: String(index) } },
      volumes: [{ driver: DRIVER, id: `${app}-${index}` }],
    };
  });
}

function runSome(d: Dice, cluster: Snapshot, pods: Pod[]): Pod[] {
  const layout = new Layout(cluster, "scheduler");
  const hosts = [...layout.hosts.values()];
  return pods.map((pod) => {
    const host = d.chance(0.4) ? d.shuffle(hosts).find((candidate) => !refusal(layout, pod, candidate)) : undefined;
    if (!host) return pod;
    const running = { ...pod, nodeName: host.name, ready: true, deletedAt: d.chance(0.08) ? 0 : undefined };
    layout.bind(running, host);
    return running;
  });
}
