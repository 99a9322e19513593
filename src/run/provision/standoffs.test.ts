import { describe, expect, test } from "vitest";
import { instanceType, ZONES } from "../../../test/build.js";
import { containing, LARGE, only, Scene, slowToStart } from "../../../test/disruption/scene.js";
import { deployment } from "../../../test/objects.js";
import { MINUTE } from "../../model/duration.js";
import { HOSTNAME, ZONE } from "../../model/labels.js";
import { isReady } from "../../sim/objects.js";

const [A, B] = ZONES;
const labelSelector = { matchLabels: { app: "web" } };
const inZones = (values: string[]) => ({ key: ZONE, operator: "In", values });
const cheapIn = (zones: string[]) =>
  instanceType("cheap", 8, 32, 0.05, {
    offerings: zones.map((zone) => ({ zone, capacityType: "on-demand", pricePerHour: 0.05, available: true })),
  });

/** Two replicas in the first zone. */
function sceneOf(workload: object, cheapZones: string[]): Promise<Scene> {
  const requirements = [...only("large").requirements, inZones([A])];
  return Scene.on("large", [workload], { types: [LARGE, cheapIn(cheapZones)] }, { requirements });
}

describe.each(["Deployment", "StatefulSet"])("a %s", (kind) => {
  test.each([0, 1])("that is skewed is moved, though replica %i goes last and its zone is taken", async (last) => {
    const spread = { topologySpreadConstraints: [{ topologyKey: ZONE, maxSkew: 1, labelSelector }] };
    const scene = await sceneOf({ ...deployment("web", 2, { cpu: "5" }, spread), kind }, [A, B]);
    const { nodeName } = scene.pods()[last].spec;
    let fewestReady = 2;
    scene.cluster.onChange(() => {
      fewestReady = Math.min(fewestReady, scene.pods().filter(isReady).length);
    });
    scene.intercept = async (call, proceed) => {
      if (call.verb === "patch" && call.name === nodeName && /exclude-from/.test(JSON.stringify(call.body)))
        await scene.clock.sleep(2000);
      return proceed();
    };
    scene.release();
    await scene.until(() => scene.evictions.length > 0);
    await scene.restsOn(["cheap", "cheap"], 3 * MINUTE);
    expect([fewestReady, scene.evictions.length, scene.evictions[1].node]).toEqual([1, 2, nodeName]);
  });

  describe.each([ZONE, HOSTNAME])("whose replicas must share a %s", (topologyKey) => {
    const terms = { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector }] };
    const workload = { ...deployment("web", 2, { cpu: "1" }, { affinity: { podAffinity: terms } }), kind };

    test("is not taken down to save money", async () => {
      const scene = await sceneOf(workload, [B]);
      scene.release();
      await scene.staysStill(20 * MINUTE);
      expect(scene.told()).toContainEqual(containing(/Unconsolidatable|DisruptionBlocked/));
    });

    test("goes all at once where its node has drifted", async () => {
      const scene = await sceneOf(workload, [B]);
      scene.release();
      scene.cluster.patch(
        "NodePool",
        { name: "default" },
        { spec: { template: { spec: { requirements: [inZones([B])] } } } },
      );
      await scene.restsOn(["cheap"], 10 * MINUTE);
      expect(scene.evictions).toHaveLength(2);
    });
  });
});

test("the last ready replica stays, if other pods that its affinity selects can take its successors", async () => {
  const byHost = (matchLabels: object) => ({
    requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: HOSTNAME, labelSelector: { matchLabels } }],
  });
  const inShop = (app: string) => ({ labels: { app, tier: "shop" } });
  const apart = { affinity: { podAntiAffinity: byHost({ app: "cache" }) } };
  const scene = await Scene.on("large", [deployment("cache", 4, { cpu: "1" }, apart, inShop("cache"))]);
  const beside = { affinity: { podAffinity: byHost({ tier: "shop" }) }, ...slowToStart(60) };
  scene.cluster.apply(deployment("web", 2, { cpu: "5" }, beside, inShop("web")));
  const ready = () => scene.pods().filter((pod) => pod.metadata.labels?.app === "web" && isReady(pod));
  await scene.until(() => ready().length === 2);
  let fewestReady = 2;
  scene.cluster.onChange(() => {
    fewestReady = Math.min(fewestReady, ready().length);
  });
  const nodes = ready().map(({ spec }) => spec.nodeName);
  for (const name of nodes) scene.cluster.remove("Node", { name });
  await scene.until(() => ready().length === 2 && !scene.nodes().some((name) => nodes.includes(name)), 5 * MINUTE);
  expect(fewestReady).toBe(1);
});
