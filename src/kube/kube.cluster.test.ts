import { afterEach, beforeEach, expect, test } from "vitest";
import { describeCluster, eventually } from "../../test/cluster.js";
import { aborted } from "../host/abort.js";
import { systemClock } from "../host/clock.js";
import { silentLog } from "../host/log.js";
import type { KubeObject } from "./api.js";
import { WatchCache } from "./cache.js";
import { EventRecorder } from "./events.js";
import { addFinalizer, removeFinalizer } from "./finalizers.js";
import { connect } from "./http/connect.js";
import { CONFIG_MAP, EVENT, LEASE, NODE, POD, POD_DISRUPTION_BUDGET } from "./kinds.js";
import { LeaderElection } from "./leader.js";
import { listAll } from "./list.js";
import { writeThrough } from "./write-through.js";

const WIDGET = { group: "example.com", version: "v1", kind: "Widget", plural: "widgets" };
const WIDGETS = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: first}}
`;
const containers = [{ name: "app", image: "app" }];
const at = (name: string) => ({ namespace: "default", name });

describeCluster("kube/ on a real control plane", {}, (cluster) => {
  const services = () => ({ api: cluster().api, clock: systemClock, log: silentLog });
  let stop: AbortController;
  beforeEach(() => {
    stop = new AbortController();
  });
  afterEach(() => stop.abort());

  test("the harness runs the controllers, the scheduler and helm", async () => {
    expect(await cluster().api.version()).toMatch(/^1\.34\.\d+$/);
    const labels = { app: "web" };
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
    await cluster().apply([
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } },
      { apiVersion: "apps/v1", kind: "Deployment", metadata: { namespace: "shop", name: "web" }, spec },
    ]);
    await eventually(async () => {
      expect(await listAll(cluster().api, POD, { namespace: "shop", labelSelector: "app in (web)" })).toMatchObject([
        { kind: "Pod", status: { conditions: [{ reason: "Unschedulable" }] } },
      ]);
    });
    expect(JSON.parse(await cluster().helm(["list", "-o", "json"]))).toEqual([]);
  });

  test("patches are conditional, and a delete spares a namesake", async () => {
    const { api } = cluster();
    const { metadata } = await api.create<KubeObject>(CONFIG_MAP, { metadata: at("one") });
    const held = await api.patch(CONFIG_MAP, metadata, addFinalizer(metadata, "example.com/a") ?? {});
    const stale = api.patch(CONFIG_MAP, metadata, addFinalizer(metadata, "example.com/b") ?? {});
    await expect(stale).rejects.toMatchObject({ status: 409 });
    await api.patch(CONFIG_MAP, metadata, removeFinalizer(held.metadata, "example.com/a") ?? {});
    await api.patch(CONFIG_MAP, metadata, [{ op: "add", path: "/data", value: { a: "é" } }]);

    await api.delete(CONFIG_MAP, { ...metadata, uid: "another" });
    expect(await api.get(CONFIG_MAP, metadata)).toMatchObject({ data: { a: "é" } });
    await api.delete(CONFIG_MAP, metadata);
    await api.delete(CONFIG_MAP, metadata);
    expect(await api.get(CONFIG_MAP, metadata)).toBeUndefined();
  });

  test("an eviction obeys a PodDisruptionBudget and spares a namesake", async () => {
    const { api } = cluster();
    const labels = { app: "db" };
    const { metadata } = await api.create(POD, {
      metadata: { ...at("db"), labels },
      spec: { containers, schedulerName: "none" },
    });
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    await api.patch(POD, metadata, { status }, "status");
    await api.evict({ ...metadata, uid: "another" });
    await api.create(POD_DISRUPTION_BUDGET, {
      metadata: at("db"),
      spec: { minAvailable: 1, selector: { matchLabels: labels } },
    });
    await expect(api.evict(metadata)).rejects.toMatchObject({ status: 429 });

    await api.delete(POD_DISRUPTION_BUDGET, at("db"));
    await api.evict(metadata);
    await api.evict(metadata);
    expect(await api.get(POD, metadata)).toBeUndefined();
  });

  test("a denied read names the permission, and an optional kind that is denied or absent is empty", async () => {
    await cluster().apply([{ apiVersion: "v1", kind: "ServiceAccount", metadata: at("nobody") }]);
    const nobody = await connect({ kubeconfig: await cluster().kubeconfigFor("default", "nobody") });
    await expect(listAll(nobody.api, NODE)).rejects.toThrow(/^missing the permission to list nodes: .*default:nobody/);

    const denied = new WatchCache({ ...services(), api: nobody.api }, NODE, { optional: true });
    const absent = new WatchCache(services(), WIDGET, { optional: true });
    for (const cache of [denied, absent]) {
      void cache.run(stop.signal);
      await cache.whenSynced(stop.signal);
    }
    expect([denied.unavailable, absent.unavailable]).toEqual(["denied", "absent"]);
    await nobody.close();
    await cluster().apply(WIDGETS);
    expect(await listAll(cluster().api, WIDGET)).toMatchObject([{ metadata: { name: "first" } }]);
  });

  test("the server accepts our events and leases, and a released lease passes on", async () => {
    const events = new EventRecorder(services(), "test");
    void events.run(stop.signal);
    events.record({ kind: NODE, object: { name: "a.b" }, type: "Warning", reason: "Tested", message: "a node" });
    events.record({ kind: POD, object: at("a"), type: "Normal", reason: "Tested", message: "a pod" });
    await eventually(
      async () => (await listAll(cluster().api, EVENT, { fieldSelector: "reason=Tested" })).length === 2,
    );

    const [a, b] = ["a", "b"].map((identity) => new LeaderElection(services(), { identity, leases: [at("lead")] }));
    const stopA = new AbortController();
    const termA = a.run(stopA.signal, aborted);
    await eventually(() => a.isLeader());
    const termB = b.run(stop.signal, aborted);
    stopA.abort();
    expect(await termA).toBe("stopped");
    await eventually(() => b.isLeader());
    expect(await cluster().api.get(LEASE, at("lead"))).toMatchObject({
      spec: { holderIdentity: "b", leaseTransitions: 1 },
    });
    stop.abort();
    await termB;
  });

  test("a cache pages, shows our writes at once, and outlasts a restart of the API server", async () => {
    const labels = { batch: "x" };
    const names = Array.from({ length: 510 }, (_, i) => `map-${i}`);
    await Promise.all(names.map((name) => cluster().api.create(CONFIG_MAP, { metadata: { ...at(name), labels } })));
    const cache = new WatchCache(services(), CONFIG_MAP, {
      query: { namespace: "default" },
      reduce: (map) => map.metadata.labels?.batch,
    });
    void cache.run(stop.signal);
    await cache.whenSynced(stop.signal);
    expect(cache.size).toBe(510);

    const api = writeThrough(cluster().api, [cache]);
    await api.create(CONFIG_MAP, { metadata: { ...at("ours"), labels } });
    expect(cache.get("default/ours")).toBe("x");
    await api.delete(CONFIG_MAP, at("ours"));
    expect(cache.get("default/ours")).toBeUndefined();

    await cluster().restartApiServer();
    await cluster().kubectl(["label", "configmap", "map-0", "batch=y", "--overwrite"]);
    await eventually(() => cache.get("default/map-0") === "y");
    expect(cache.size).toBe(510);
  });
});
