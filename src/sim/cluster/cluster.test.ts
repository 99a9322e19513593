import { expect, test } from "vitest";
import { daemonSet, deployment, onePerNode, pdb, pod } from "../../../test/objects.js";
import { silentLog } from "../../host/log.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import { GIB } from "../../model/quantity.js";
import { seededRandom } from "../../model/random.js";
import { VirtualClock } from "../clock.js";
import { Kubelets } from "../kubelet.js";
import { isActive, isReady } from "../objects.js";
import { SimCluster } from "./cluster.js";

const SIZE = { cpu: 4000, memory: 8 * GIB, pods: 110 };

function setUp(...nodes) {
  const clock = new VirtualClock();
  const cluster = new SimCluster(clock, seededRandom(1));
  const kubelets = new Kubelets({ api: cluster.api, clock, log: silentLog });
  kubelets.run(new AbortController().signal);
  const boot = (name, more) =>
    kubelets.boot({
      name,
      providerId: name,
      labels: {},
      taints: [],
      capacity: SIZE,
      allocatable: SIZE,
      bootMs: 0,
      ...more,
    });
  for (const name of nodes) boot(name);
  const ready = () => cluster.all("Pod").filter((each) => isActive(each) && isReady(each));
  const places = () =>
    ready()
      .map(({ spec }) => spec.nodeName)
      .sort();
  return { clock, cluster, kubelets, boot, ready, places };
}

test("pods spread over the emptiest nodes, and one with no room is marked until a node comes", async () => {
  const { clock, cluster, boot, places } = setUp("a", "b");
  await clock.advance(SECOND);
  cluster.apply(deployment("web", 2, { cpu: 1 }), pod("big", { cpu: 5 }));
  await clock.advance(SECOND);
  expect(places()).toEqual(["a", "b"]);
  expect(cluster.find("Pod", "big").status.conditions).toMatchObject([{ status: "False", reason: "Unschedulable" }]);
  boot("c", { allocatable: { ...SIZE, cpu: 8000 } });
  await clock.advance(SECOND);
  expect(places()).toEqual(["a", "b", "c"]);
});

test("a cordon admits only DaemonSet pods, and a reservation only pods that come to tolerate it", async () => {
  const { clock, cluster, ready } = setUp("a");
  await clock.advance(SECOND);
  cluster.patch("Node", { name: "a" }, { spec: { unschedulable: true } });
  cluster.apply(daemonSet("agent", { cpu: 1 }), pod("mine", { cpu: 1 }), pod("other", { cpu: 1 }));
  await clock.advance(SECOND);
  const reserved = { key: "dovetail.sh/reserved", value: "r", effect: "NoSchedule" };
  cluster.patch("Node", { name: "a" }, { spec: { unschedulable: null, taints: [reserved] } });
  await clock.advance(SECOND);
  cluster.patch("Pod", { name: "mine" }, [{ op: "add", path: "/spec/tolerations/-", value: reserved }]);
  await clock.advance(SECOND);
  expect(
    ready()
      .map(({ metadata }) => metadata.labels.app)
      .sort(),
  ).toEqual(["agent", "mine"]);
});

test("a budget lets one pod go, and the next only when its successor is ready", async () => {
  const { clock, cluster, ready } = setUp("a");
  const slow = { container: { readinessProbe: { initialDelaySeconds: 60 } } };
  cluster.apply(deployment("web", 3, { cpu: 1 }, slow), pdb("web", { maxUnavailable: 1 }));
  await clock.advance(2 * MINUTE);
  const [first, second] = ready();
  await cluster.api.evict(first.metadata);
  await clock.advance(50 * SECOND);
  await expect(cluster.api.evict(second.metadata)).rejects.toMatchObject({ status: 429 });
  await clock.advance(20 * SECOND);
  expect(cluster.find("PodDisruptionBudget", "web").status.disruptionsAllowed).toBe(1);
  await cluster.api.evict(second.metadata);
});

test("a new template rolls out with no loss of ready pods, and deleting the Deployment ends them", async () => {
  const { clock, cluster, ready } = setUp("a");
  const slow = { container: { readinessProbe: { initialDelaySeconds: 10 } } };
  cluster.apply(deployment("web", 2, { cpu: 1 }, slow));
  await clock.advance(MINUTE);
  cluster.apply(deployment("web", 2, { cpu: 1 }, slow, { labels: { version: "2" } }));
  expect(await clock.until(() => ready().length < 2, MINUTE)).toBe(false);
  expect(cluster.all("Pod").map(({ metadata }) => metadata.labels.version)).toEqual(["2", "2"]);
  cluster.remove("Deployment", { name: "web" });
  await clock.advance(MINUTE);
  expect(cluster.all("Pod")).toEqual([]);
});

test("the pods of a stopped or unready machine come back elsewhere, and a StatefulSet's keep their names", async () => {
  const { clock, cluster, kubelets, boot, places, ready } = setUp("a", "b");
  cluster.apply({ ...deployment("db", 2, { cpu: 1 }, onePerNode("db")), kind: "StatefulSet" });
  await clock.advance(MINUTE);
  boot("c");
  boot("d");
  kubelets.stop("a");
  kubelets.setCondition("b", "Ready", "False");
  await clock.advance(6 * MINUTE);
  expect(places()).toEqual(["c", "d"]);
  expect(
    ready()
      .map(({ metadata }) => metadata.name)
      .sort(),
  ).toEqual(["db-0", "db-1"]);
  expect(cluster.all("Lease").map(({ metadata }) => metadata.name)).toEqual(["b", "c", "d"]);
});

test("a kubelet takes back the control plane's Unknown, but not a condition that was written by hand", async () => {
  const { clock, cluster } = setUp("a", "b");
  await clock.advance(SECOND);
  for (const [name, reason] of Object.entries({ a: "NodeStatusUnknown", b: undefined }))
    cluster.patch(
      "Node",
      { name },
      { status: { conditions: [{ type: "Ready", status: "Unknown", reason }] } },
      "status",
    );
  await clock.advance(MINUTE);
  expect(cluster.all("Node").map(isReady)).toEqual([true, false]);
});

test("a kubelet registers after its boot, then lifts passing taints and reports late devices", async () => {
  const { clock, cluster, boot } = setUp();
  boot("a", {
    bootMs: 30 * SECOND,
    allocatable: { ...SIZE, "nvidia.com/gpu": 1 },
    taints: [{ key: "cni", effect: "NoSchedule" }],
    passingTaints: [{ key: "cni", forMs: 10 * SECOND }],
    lateResources: { names: ["nvidia.com/gpu"], afterMs: 20 * SECOND },
  });
  const history = [];
  for (const seconds of [29, 2, 10, 10]) {
    await clock.advance(seconds * SECOND);
    const node = cluster.find("Node", "a");
    history.push(node && [node.spec.taints.length, node.status.allocatable["nvidia.com/gpu"]]);
  }
  expect(history).toEqual([undefined, [1, undefined], [0, undefined], [0, "1"]]);
});
