/** A cluster that has grown unplanned: pods of many services lie at random on nodes of assorted sizes. */
import { provider } from "../../src/cloud/aws/index.js";
import { MIB } from "../../src/model/quantity.js";
import { seededRandom } from "../../src/model/random.js";
import { amountOf } from "../../src/model/resources.js";
import { daemonSet, nodePool, onePerNode, pdb } from "../../test/objects.js";
import { nodeObject, podObject, type Workload } from "./objects.js";

const ZONES = ["us-east-1a", "us-east-1b", "us-east-1c"];
const TYPES = ["m5.2xlarge", "m5.4xlarge", "m6i.4xlarge", "c5.4xlarge", "c6i.8xlarge", "r5.2xlarge", "r6i.4xlarge"];
const PODS_PER_SERVICE = 50;

const DAEMONS: readonly Workload[] = [
  { kind: "DaemonSet", namespace: "default", name: "network", cpu: 50, memory: 64 },
  { kind: "DaemonSet", namespace: "default", name: "logs", cpu: 150, memory: 256 },
];

type Picker = <T>(choices: readonly T[]) => T;

function picker(): Picker {
  const random = seededRandom(1);
  return <T>(choices: readonly T[]): T => choices[Math.floor(random() * choices.length)] as T;
}

function servicesOf(podCount: number, pick: Picker): Workload[] {
  return Array.from({ length: podCount / PODS_PER_SERVICE }, (_, index) => service(index, pick));
}

function service(index: number, pick: Picker): Workload {
  const name = `service-${index}`;
  const spread = {
    maxSkew: 2,
    topologyKey: "topology.kubernetes.io/zone",
    whenUnsatisfiable: "DoNotSchedule",
    labelSelector: { matchLabels: { app: name } },
  };
  const cpu = pick([100, 250, 250, 500, 500, 1000, 2000]);
  const spec = [onePerNode(name), { topologySpreadConstraints: [spread] }][index % 8];
  return {
    kind: "ReplicaSet",
    namespace: `team-${index % 25}`,
    name,
    cpu,
    memory: Math.round(cpu * pick([1, 2, 2, 4, 8])),
    spec,
  };
}

/** A pod that finds no room is pending. */
export async function* clusterObjects(nodeCount: number, podCount: number): AsyncGenerator<object> {
  const pick = picker();
  const { types } = await provider.offline({ region: "us-east-1", settings: {} });
  const used = types.filter(({ name }) => TYPES.includes(name));
  const requirements = Object.entries({
    "karpenter.sh/capacity-type": ["on-demand"],
    "kubernetes.io/arch": ["amd64"],
    "karpenter.k8s.aws/instance-family": ["m5", "m6i", "c5", "c6i", "r5", "r6i"],
    "topology.kubernetes.io/zone": ZONES,
  }).map(([key, values]) => ({ key, operator: "In", values }));
  yield nodePool(
    "general",
    {},
    { requirements, nodeClassRef: { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" } },
  );
  for (const { name, cpu, memory } of DAEMONS) yield daemonSet(name, { cpu: `${cpu}m`, memory: `${memory}Mi` });
  const services = servicesOf(podCount, pick);
  for (const [index, { name, namespace }] of services.slice(0, services.length / 4).entries()) {
    const status = { disruptionsAllowed: index % 50 === 2 ? 0 : 1 };
    yield { ...pdb(name, { maxUnavailable: status.disruptionsAllowed }), metadata: { name, namespace }, status };
  }

  let serial = 0;
  const nodes = Array.from({ length: nodeCount }, (_, index) => {
    const type = pick(used);
    const room = {
      cpu: amountOf(type.allocatable, "cpu") - 200,
      memory: amountOf(type.allocatable, "memory") / MIB - 320,
    };
    return {
      name: `ip-10-0-${index >> 8}-${index & 255}.ec2.internal`,
      type,
      zone: index % ZONES.length,
      room,
      has: new Set<Workload>(),
    };
  });
  for (const { name, type, zone } of nodes) {
    yield nodeObject(name, ++serial, type, ZONES[zone] ?? "", "general");
    for (const daemon of DAEMONS) yield podObject(daemon, ++serial, name);
  }
  for (let index = 0; index < podCount - nodeCount * DAEMONS.length; index++) {
    const workload = services[index % services.length] as Workload;
    const zone = Math.floor(index / services.length) % ZONES.length;
    const node = pick<(typeof nodes)[number] | undefined>(
      nodes.filter(
        ({ room, has, zone: its }) =>
          its === zone && room.cpu >= workload.cpu && room.memory >= workload.memory && !has.has(workload),
      ),
    );
    yield podObject(workload, ++serial, node?.name);
    if (!node) continue;
    node.room.cpu -= workload.cpu;
    node.room.memory -= workload.memory;
    node.has.add(workload);
  }
}

/** More replicas of each service of the cluster that has `podCount` pods: a tenth as many again. */
export function* pendingObjects(podCount: number): Generator<object> {
  const services = servicesOf(podCount, picker());
  for (let index = 0; index < podCount / 10; index++)
    yield podObject(services[index % services.length] as Workload, 2 * podCount + index);
}
