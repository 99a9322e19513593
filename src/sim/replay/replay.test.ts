import { describe, expect, test } from "vitest";
import { instanceType } from "../../../test/build.js";
import { daemonSet, deployment, nodePool, pod } from "../../../test/objects.js";
import { loadTrial } from "../../preview/replay/trial.js";
import { DEFAULT_SETTINGS } from "../../run/settings.js";
import type { SimCluster } from "../cluster/cluster.js";
import type { PodObject } from "../objects.js";
import { replay } from "./replay.js";

const ZONE = "topology.kubernetes.io/zone";
const TYPE = "node.kubernetes.io/instance-type";
const TYPES = [instanceType("small", 2, 8, 1), instanceType("large", 8, 32, 5)];
const pool = nodePool("default", { disruption: { consolidateAfter: "0s", budgets: [{ nodes: "100%" }] } });

type Options = { types?: typeof TYPES; spec?: object } & Partial<Parameters<typeof loadTrial>[0]>;

async function play(objects: object[], entries: object[] = [], { types = TYPES, spec = {}, ...more }: Options = {}) {
  const timeline = { kind: "Timeline", metadata: { name: "test" }, spec: { duration: "1h", entries, ...spec } };
  const notes = new Set<string>();
  const trial = await loadTrial(
    {
      objects: [...objects, timeline].map((raw) => ({ raw: JSON.parse(JSON.stringify(raw)), source: "input" })),
      market: { catalog: { types, currency: "USD", notes: [] }, settingsOf: () => ({}) },
      ...{ settings: DEFAULT_SETTINGS, bootMs: 60_000, searchMs: 120_000, ...more },
    },
    notes,
  );
  let cluster!: SimCluster;
  const progress: number[] = [];
  const { outcome } = await replay(trial, (done, seen) => {
    progress.push(done);
    cluster = seen;
  });
  const placeOf = ({ spec }: PodObject) => cluster.find("Node", spec.nodeName ?? "")?.metadata.labels ?? {};
  const pods = cluster.all<PodObject>("Pod").map((each) => ({ ...each, place: placeOf(each) }));
  return { ...outcome, pods, cluster, progress, notes: [...notes].join("\n") };
}

function node(name: string, type: string, zone = "zone-a", labels: object = { "karpenter.sh/nodepool": "default" }) {
  const allocatable = { cpu: type === "small" ? 2 : 8, memory: "8Gi", pods: 110 };
  const metadata = { name, uid: name, labels: { [TYPE]: type, [ZONE]: zone, ...labels } };
  return { apiVersion: "v1", kind: "Node", metadata, status: { allocatable } };
}

function running(name: string, nodeName: string, cpu: number, [kind, owner] = ["ReplicaSet", "web-abc"], spec = {}) {
  const labels = { app: "web", "pod-template-hash": "abc" };
  return pod(name, { cpu }, { nodeName, ...spec }, { uid: name, labels, ownerReferences: [{ kind, name: owner }] });
}

describe("from a dump", () => {
  const web = [running("web-abc-1", "a", 1), running("web-abc-2", "a", 1)];

  test("a cluster that is already cheapest stays as it is, and is paid for from the start", async () => {
    const { summary, pods } = await play([pool, node("a", "small"), ...web]);
    expect(summary).toMatchObject({ cost: 1, launches: 0, evictions: 0, pods: 2, podsThatWaited: 0 });
    expect(pods.map(({ metadata, spec }) => `${metadata.name} ${spec.nodeName}`)).toEqual([
      "web-abc-1 a",
      "web-abc-2 a",
    ]);
  });

  test("a Deployment that only its pods tell of is moved off a dear node, and can be scaled", async () => {
    const entries = [{ at: "30m", scale: "deployment/web", replicas: 3 }];
    const { summary, pods } = await play([pool, node("a", "large"), ...web], entries);
    expect(summary).toMatchObject({ evictions: 2, terminations: 1, launches: 2 });
    expect(pods.map(({ place }) => place[TYPE])).toEqual(["small", "small", "small"]);
  });

  test("a node group stands for a pool, and a node of no pool is in no sum", async () => {
    const group = { "eks.amazonaws.com/nodegroup": "Main_1" };
    const master = node("master", "large", "zone-a", { "node-role.kubernetes.io/control-plane": "" });
    const { summary, notes } = await play([
      node("a", "small", "zone-a", group),
      node("b", "small", "zone-a", group),
      master,
      ...web,
    ]);
    expect(summary.terminations).toBeGreaterThanOrEqual(1);
    expect(summary.cost).toBeLessThan(1.1);
    expect(notes).toContain("such as master, are in no sum");
  });

  test("a pod that a webhook enlarged is made again at that size, and a manifest on top of it is rolled out", async () => {
    const stored = { ...deployment("web", 2, { cpu: "100m" }), metadata: { name: "web", uid: "web" } };
    const cpuOf = ({ spec }) => spec.containers[0].resources.requests.cpu;
    const scaled = await play([pool, node("a", "small"), stored, ...web], [{ at: "1m", scale: "web", replicas: 3 }]);
    expect(scaled.pods.map(cpuOf)).toEqual(["1", "1", "1"]);
    const edited = await play([pool, node("a", "small"), stored, ...web, deployment("web", 2, { cpu: "500m" })]);
    expect(edited.pods.map(cpuOf)).toEqual(["500m", "500m"]);
  });

  test("a StatefulSet's pod keeps to its volume's zone, and waits while that zone is lost", async () => {
    const required = { nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: "In", values: ["zone-c"] }] }] };
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data-db-0" } }];
    const objects = [
      ...[pool, node("a", "small", "zone-c"), running("db-0", "a", 1, ["StatefulSet", "db"], { volumes })],
      { kind: "PersistentVolumeClaim", metadata: { name: "data-db-0" }, spec: { volumeName: "pv" } },
      {
        kind: "PersistentVolume",
        metadata: { name: "pv" },
        spec: { csi: { driver: "disk" }, nodeAffinity: { required } },
      },
    ];
    const { summary, pods } = await play(objects, [{ at: "10m", outage: { zone: "zone-c", for: "20m" } }]);
    expect(pods.map(({ place }) => place[ZONE])).toEqual(["zone-c"]);
    expect(summary).toMatchObject({ worstPodLoss: 1, launches: 1 });
    expect(summary.waitSeconds.longest).toBeGreaterThan(18 * 60);
  });

  test("a claim that the input lacks holds no pod back", async () => {
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "absent" } }];
    const { stillWaiting, notes } = await play([pool, deployment("web", 1, { cpu: 1 }, { volumes })]);
    expect(stillWaiting).toEqual([]);
    expect(notes).toContain("default/absent");
  });
});

describe("a timeline", () => {
  const job = (spec: object, runFor = "10m") => {
    const { template } = daemonSet("work", { cpu: 2 }, {}, { annotations: { "dovetail.sh/sim-run-for": runFor } }).spec;
    return { apiVersion: "batch/v1", kind: "Job", metadata: { name: "work" }, spec: { ...spec, template } };
  };

  test("a Job runs its completions, so many at a time, and its nodes then go", async () => {
    const { summary, cluster } = await play([pool], [{ at: "5m", apply: job({ parallelism: 2, completions: 4 }) }]);
    expect(summary).toMatchObject({ pods: 4, launches: 2, terminations: 2, evictions: 0 });
    expect(summary.nodeHours * 60).toBeCloseTo(2 * 21.5, -0.5);
    expect(cluster.all("Job")).toEqual([]);
    await expect(play([pool, job({}, "soon")])).rejects.toThrow(
      "Job default/work: dovetail.sh/sim-run-for: must be a duration",
    );
  });

  test.each(["Deployment", "StatefulSet"])(
    "a rollout replaces each pod of a %s once, and is no eviction",
    async (kind) => {
      const { summary, pods } = await play(
        [pool, { ...deployment("web", 3, { cpu: "100m" }), kind }],
        [{ at: "30m", rollout: "web" }],
      );
      expect(summary).toMatchObject({ pods: 6, evictions: 0 });
      expect(pods.map(({ metadata }) => metadata.creationTimestamp?.slice(11, 15))).toEqual(["00:3", "00:3", "00:3"]);
    },
  );

  test("a new volume stays in the zone of its first pod", async () => {
    const set = deployment("db", 1, { cpu: 1 });
    const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: { storageClassName: "disk" } }];
    const storageClass = {
      kind: "StorageClass",
      metadata: { name: "disk" },
      provisioner: "disk",
      volumeBindingMode: "WaitForFirstConsumer",
    };
    const objects = [pool, storageClass, { ...set, kind: "StatefulSet", spec: { ...set.spec, volumeClaimTemplates } }];
    const zone = (await play(objects)).pods[0].place[ZONE];
    const { stillWaiting } = await play(objects, [{ at: "10m", outage: { zone } }]);
    expect(stillWaiting).toMatchObject([{ workload: "default/db", pods: 1 }]);
  });

  test("while a type is sold out, a dearer one is bought", async () => {
    const entries = [
      { at: 0, soldOut: { instanceType: "small", for: "30m" } },
      { at: "1m", scale: "web", replicas: 1 },
    ];
    const { intervals } = await play([pool, deployment("web", 0, { cpu: 1 })], entries);
    expect([intervals[100].pricePerHour, intervals[287].pricePerHour]).toEqual([5, 1]);
  });

  test("growth multiplies replicas", async () => {
    const { pods } = await play([pool, deployment("web", 2, { cpu: 1 })], [{ at: "5m", scale: "web", replicas: 4 }], {
      spec: { growth: 1.5 },
    });
    expect(pods).toHaveLength(6);
  });
});

test("the bill has the disks and the CPU credits, less what a commitment covers, and the cost is the list price", async () => {
  const burst = { baselineCpu: 400, pricePerCpuHour: 0.05, throttled: false };
  const types = [instanceType("small", 2, 8, 1, { extras: { disks: 0.1 }, burst })];
  const commitments = [{ kind: "savings-plan", name: "plan", perHour: 0.25, discountPercent: 50, discounts: {} }];
  const settings = { ...DEFAULT_SETTINGS, plan: { ...DEFAULT_SETTINGS.plan, commitments } };
  const { summary, intervals } = await play([pool, node("a", "small"), running("web-abc-1", "a", 2)], [], {
    types,
    settings,
  });
  expect(summary).toMatchObject({
    cost: 1,
    bill: { instances: 1, disks: 0.1, cpuCredits: 0.08, covered: 0.5, total: 0.68 },
  });
  expect(intervals[9]).toMatchObject({ pricePerHour: 1, billPerHour: 0.68 });
});

test("a long replay tells of its progress within its first minute", async () => {
  const { progress } = await play([pool], [], { spec: { duration: "4h" } });
  expect(progress[0]).toBeLessThan(1 / 240);
  expect(progress.at(-1)).toBeCloseTo(0.99);
});

test("a search that has to wait for its budget still consolidates, and says how long it waited", async () => {
  const nodes = Array.from({ length: 12 }, (_, index) => node(`n${index}`, "large"));
  const pods = nodes.flatMap(({ metadata: { name } }) =>
    [1, 2, 3, 4].map((each) => running(`web-abc-${name}-${each}`, name, 0.25)),
  );
  const { intervals, searchWaitedShare } = await play([pool, ...nodes, ...pods], [], { searchMs: 600 });
  expect(searchWaitedShare).toBeGreaterThan(0.1);
  expect(intervals.at(-1)?.pricePerHour).toBeLessThan(20);
});
