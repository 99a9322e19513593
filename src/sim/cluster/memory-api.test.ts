import { expect, test } from "vitest";
import { deployment, nodePool, pod } from "../../../test/objects.js";
import { coreCrds } from "../../api/schema/core-crds.js";
import { NODE_POOL_KIND } from "../../api/schema/kinds.js";
import { CONFIG_MAP, DEPLOYMENT, NODE, POD } from "../../kube/kinds.js";
import { listAll } from "../../kube/list.js";
import { seededRandom } from "../../model/random.js";
import { VirtualClock } from "../clock.js";
import { SimCluster } from "./cluster.js";

const A = { namespace: "default", name: "a" };

function setUp() {
  const clock = new VirtualClock();
  const cluster = new SimCluster(clock, seededRandom(1));
  return { clock, cluster, api: cluster.api };
}

function refused(call, status) {
  return expect(call).rejects.toMatchObject({ status });
}

test("a write with an old resource version or another uid is a conflict, and one that changes nothing is no write", async () => {
  const { api } = setUp();
  const { metadata } = await api.create(CONFIG_MAP, { metadata: A, data: { x: "1", y: "2" } });
  await refused(api.create(CONFIG_MAP, { metadata: A }), 409);
  expect((await api.patch(CONFIG_MAP, A, { data: { x: "1" } })).metadata).toEqual(metadata);
  const conditional = { metadata: { resourceVersion: metadata.resourceVersion }, data: { x: null } };
  expect((await api.patch(CONFIG_MAP, A, conditional)).data).toEqual({ y: "2" });
  await refused(api.patch(CONFIG_MAP, A, conditional), 409);
  await refused(api.delete(CONFIG_MAP, { ...A, uid: "other" }), 409);
  await refused(api.patch(CONFIG_MAP, { ...A, name: "b" }, {}), 404);
});

test("a JSON patch may add a toleration to a pod, but not take one away or get past a failed test", async () => {
  const { api } = setUp();
  await api.create(POD, pod("a", { cpu: 1 }));
  const add = { op: "add", path: "/spec/tolerations/-", value: { key: "k", operator: "Exists" } };
  await refused(api.patch(POD, A, [{ op: "test", path: "/metadata/uid", value: "other" }, add]), 422);
  expect((await api.patch(POD, A, [add])).spec.tolerations).toHaveLength(3);
  await refused(api.patch(POD, A, [{ op: "remove", path: "/spec/tolerations/0" }]), 422);
  await refused(api.patch(POD, A, { spec: { nodeName: "n" } }), 422);
});

test("a custom resource needs its definition, gets its defaults, and keeps spec and status apart", async () => {
  const { api, cluster } = setUp();
  await refused(listAll(api, NODE_POOL_KIND), 404);
  cluster.apply(...coreCrds());
  const made = await api.create(NODE_POOL_KIND, { ...nodePool("a"), status: { nodes: 9 } });
  expect(made.spec.disruption.budgets).toEqual([{ nodes: "10%" }]);
  expect(made.status?.nodes).not.toBe(9);
  const both = { spec: { weight: 5 }, status: { nodes: 2 } };
  const byStatus = await api.patch(NODE_POOL_KIND, made.metadata, both, "status");
  expect([byStatus.spec.weight, byStatus.status.nodes, byStatus.metadata.generation]).toEqual([undefined, 2, 1]);
  const bySpec = await api.patch(NODE_POOL_KIND, made.metadata, { ...both, status: { nodes: 3 } });
  expect([bySpec.spec.weight, bySpec.status.nodes, bySpec.metadata.generation]).toEqual([5, 2, 2]);
});

test("a finalizer holds an object, and its dependents go after it", async () => {
  const { api, clock } = setUp();
  const owner = await api.create(NODE, { metadata: { generateName: "n-", finalizers: ["x"] } });
  const { name, uid } = owner.metadata;
  await api.create(CONFIG_MAP, {
    metadata: { ...A, ownerReferences: [{ apiVersion: "v1", kind: "Node", name, uid }] },
  });
  await api.delete(NODE, { name });
  await clock.advance(1000);
  await refused(api.patch(NODE, { name }, { metadata: { finalizers: ["x", "y"] } }), 422);
  expect(await api.get(CONFIG_MAP, A)).toBeDefined();
  await api.patch(NODE, { name }, { metadata: { finalizers: [] } });
  await clock.advance(1000);
  expect([await api.get(NODE, { name }), await api.get(CONFIG_MAP, A)]).toEqual([undefined, undefined]);
});

test("a bound pod has its grace period, which a later deletion can only shorten", async () => {
  const { api, clock } = setUp();
  await api.create(POD, pod("a", {}, { nodeName: "n" }));
  const leftMs = async () => Date.parse((await api.get(POD, A)).metadata.deletionTimestamp) - clock.now();
  await api.delete(POD, A);
  await api.delete(POD, A, { gracePeriodSeconds: 90 });
  expect(await leftMs()).toBe(30_000);
  await api.delete(POD, A, { gracePeriodSeconds: 5 });
  expect(await leftMs()).toBe(5000);
  await api.delete(POD, A, { gracePeriodSeconds: 0 });
  expect(await api.get(POD, A)).toBeUndefined();
});

test("the scale subresource reads and sets replicas", async () => {
  const { api } = setUp();
  await api.create(DEPLOYMENT, deployment("a", 2, {}));
  const { metadata, spec } = await api.get(DEPLOYMENT, A, "scale");
  await api.patch(DEPLOYMENT, A, { metadata, spec: { replicas: spec.replicas + 1 } }, "scale");
  expect((await api.get(DEPLOYMENT, A)).spec.replicas).toBe(3);
  await refused(api.patch(DEPLOYMENT, A, { metadata, spec }, "scale"), 409);
});

test("a watch replays what its selector saw since a version, until that is too long ago", async () => {
  const { api, cluster } = setUp();
  const from = String(cluster.version);
  await api.create(CONFIG_MAP, { metadata: A });
  for (const tier of ["web", "db", "other"]) await api.patch(CONFIG_MAP, A, { metadata: { labels: { tier } } });
  const watch = () =>
    api.watch(CONFIG_MAP, { labelSelector: "tier in (web, db),!x" }, from, new AbortController().signal);
  const seen = [];
  for await (const { type } of watch()) if (seen.push(type) === 3) break;
  expect(seen).toEqual(["ADDED", "MODIFIED", "DELETED"]);
  for (let count = 0; count < 2000; count++) await api.create(CONFIG_MAP, { metadata: { ...A, name: `c${count}` } });
  await refused(watch()[Symbol.asyncIterator]().next(), 410);
  expect(await listAll(api, CONFIG_MAP, { fieldSelector: "metadata.name!=a" })).toHaveLength(2000);
});
