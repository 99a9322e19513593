import { describe, expect, test } from "vitest";
import { containing, FROZEN, OPEN, Scene, slowToStart } from "../../../test/disruption/scene.js";
import { deployment, pdb, pod } from "../../../test/objects.js";
import type { InstanceNotice } from "../../cloud/cloud.js";
import { simCloud } from "../../cloud/sim/cloud.js";
import { silentLog } from "../../host/log.js";
import { EXPIRY, SAFE_TO_EVICT, SCALE_DOWN_DISABLED } from "../../model/annotations.js";
import { HOUR, MINUTE } from "../../model/duration.js";
import { isReady } from "../../sim/objects.js";

/** Each fills a small node. */
const wide = (replicas: number, spec = {}, metadata = {}) => deployment("web", replicas, { cpu: "2" }, spec, metadata);
const left = (scene: Scene, old: string[]) => scene.nodes().filter((name) => old.includes(name)).length;

describe("expiry", () => {
  const expiring = { expireAfter: "20m" };

  test("by default keeps to budgets, and has each replacement ready first", async () => {
    const scene = await Scene.on("small", [wide(3, slowToStart(5))], {}, expiring);
    const old = scene.nodes();
    scene.setBudgets([{ nodes: "1" }]);
    await scene.staysStill(18 * MINUTE);
    await scene.until(() => scene.cloud.running().length === 4, 2 * MINUTE);
    expect(scene.evictions).toEqual([]);
    await scene.until(() => left(scene, old) === 0, 6 * MINUTE);
    expect(scene.mostDisrupted).toBe(1);
  });

  test("forces out no node of a pool whose replacements never join", async () => {
    const scene = await Scene.on("small", [wide(5)], {}, { expireAfter: "3h" });
    const old = scene.nodes();
    scene.cloud.quirks = () => ({ neverJoins: true });
    scene.setBudgets([{ nodes: "1" }]);
    await scene.clock.advance(8 * HOUR);
    expect([left(scene, old), scene.evictions]).toEqual([5, []]);
  });

  test.each([
    ["by default after a second lifetime", {}, 38],
    ["at once where the pool asks for it", { [EXPIRY]: "forceful" }, 18],
  ])("goes past budgets %s, a fifth of the pool at a time", async (_when, annotations, minutes) => {
    const scene = await Scene.on("small", [wide(10)], {}, expiring);
    const old = scene.nodes();
    scene.annotate("NodePool", "default", annotations);
    await scene.staysStill(minutes * MINUTE);
    await scene.clock.advance(5 * MINUTE);
    expect(left(scene, old)).toBe(8);
    await scene.until(() => left(scene, old) === 0, 20 * MINUTE);
  });

  test.each([[{}], [{ [EXPIRY]: "forceful" }]])("waits for the pause to be lifted, with %o", async (annotations) => {
    const scene = await Scene.on("small", [wide(1)], {}, expiring);
    const old = scene.nodes();
    scene.setBudgets(OPEN);
    scene.annotate("NodePool", "default", annotations);
    scene.annotate("Namespace", "kube-system", { "dovetail.sh/pause-disruption": "true" });
    await scene.staysStill(2 * HOUR);
    scene.annotate("Namespace", "kube-system", { "dovetail.sh/pause-disruption": null });
    await scene.until(() => left(scene, old) === 0, 3 * MINUTE);
  });

  test.each([
    ["has a DRA claim", () => ({ resourceClaims: [{ name: "gpu", resourceClaimName: "gpu" }] })],
    ["is tied to its node", (name) => ({ nodeSelector: { "kubernetes.io/hostname": name } })],
  ])("never drains a pod that %s", async (_title, specFor) => {
    const scene = await Scene.on("small", [deployment("web", 1, { cpu: "1" })], {}, expiring);
    const [node] = scene.nodes();
    scene.cluster.apply(pod("fixed", { cpu: "100m" }, { nodeName: node, ...specFor(node) }));
    scene.annotate("NodePool", "default", { [EXPIRY]: "forceful" });
    await scene.staysStill(HOUR);
    expect(scene.told(node)).toContainEqual(containing("pod default/fixed has no other place"));
  });

  test("frees its own share of a pool that is at its limit", async () => {
    const scene = await Scene.on("small", [wide(1)], {}, expiring);
    const old = scene.nodes();
    scene.cluster.patch("NodePool", { name: "default" }, { spec: { limits: { nodes: 1 } } });
    await scene.until(() => left(scene, old) === 0 && scene.pods().every(isReady), 45 * MINUTE);
  });
});

describe("Cluster Autoscaler's annotations keep a node of a NodePool", () => {
  test.each(["false", "on-completion"])("safe-to-evict: %s", async (value) => {
    const web = deployment("web", 1, { cpu: "1" }, {}, { annotations: { [SAFE_TO_EVICT]: value } });
    const scene = await Scene.on("large", [web], {}, { expireAfter: "10m" });
    scene.release();
    await scene.staysStill(HOUR);
    expect(scene.told(scene.nodes()[0])).toContainEqual(containing(`${SAFE_TO_EVICT}: ${value}`));
  });

  test("scale-down-disabled", async () => {
    const scene = await Scene.on("large", [deployment("web", 1, { cpu: "1" })], {}, { expireAfter: "10m" });
    scene.annotate("Node", scene.nodes()[0], { [SCALE_DOWN_DISABLED]: "true" });
    scene.cluster.scale("web", 0);
    scene.release();
    await scene.staysStill(HOUR);
  });
});

describe("the cloud's word on instances", () => {
  /** Ten nodes whose pods no budget frees. The cloud repeats its notices of `ids` every minute. */
  async function fleet(action: InstanceNotice["action"], budget: object = { maxUnavailable: 0 }) {
    const ids: string[] = [];
    const parts = (process) => {
      const { clock } = process;
      const { api } = process.network.cloud;
      const poll = async (handle, signal) => {
        for (const instanceId of ids)
          await handle({ instanceId, action, reason: "InstanceUnhealthy", message: "It fails" });
        await clock.sleep(MINUTE, signal);
      };
      return { cloud: { ...simCloud(api, { clock, log: silentLog }), poll } };
    };
    const scene = await Scene.on("small", [wide(10), pdb("web", budget)], { parts });
    scene.setBudgets(FROZEN);
    return { scene, ids, old: scene.nodes() };
  }

  test("a failed check takes no pod past its budget until the Node is not Ready either", async () => {
    const { scene, ids, old } = await fleet("repair");
    ids.push(old[0]);
    await scene.clock.advance(20 * MINUTE);
    expect([left(scene, old), scene.disrupted(), scene.pods().filter(isReady).length]).toEqual([10, [old[0]], 10]);
    scene.world.kubelets.setCondition(old[0], "Ready", "False");
    await scene.until(() => left(scene, old) === 9, 2 * MINUTE);
  });

  test("failed checks on over a fifth of the pool remove nothing, while they last or as they end", async () => {
    const { scene, ids, old } = await fleet("repair", { maxUnavailable: 10 });
    ids.push(...old.slice(0, 3));
    await scene.staysStill(20 * MINUTE);
    ids.length = 0;
    await scene.staysStill(20 * MINUTE);
    expect(scene.told(old[0])).toContainEqual(containing("NodeRepairBlocked: 3 of the 10 nodes"));
  });

  test("maintenance of the whole fleet drains a fifth at a time, and outlives a restart", async () => {
    const { scene, ids, old } = await fleet("retire", { maxUnavailable: 10 });
    ids.push(...old);
    await scene.clock.advance(3 * MINUTE);
    expect(left(scene, old)).toBe(8);
    ids.length = 0;
    scene.world.restart();
    await scene.until(() => left(scene, old) === 0, 30 * MINUTE);
  });

  test("an instance that is said to be gone keeps its guarded pods while its Node is Ready", async () => {
    const { scene, ids, old } = await fleet("force");
    ids.push(old[0]);
    await scene.clock.advance(10 * MINUTE);
    expect(left(scene, old)).toBe(10);
    scene.world.kubelets.setCondition(old[0], "Ready", "Unknown");
    await scene.until(() => left(scene, old) === 9, 2 * MINUTE);
  });
});
