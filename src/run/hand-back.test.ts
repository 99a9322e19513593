import { expect, test } from "vitest";
import { daemonSet, deployment, nodePool } from "../../test/objects.js";
import { claims, NO_CONSOLIDATION, nodes, served, stage } from "../../test/run/stage.js";
import { MINUTE } from "../model/duration.js";
import type { World } from "../sim/world.js";
import { leftovers } from "./hand-back.js";

async function handBack(world: World): Promise<string[]> {
  for (const process of world.processes) process.crash();
  const found = await leftovers(world.cluster.api);
  for (const leftover of found) await leftover.remove();
  expect(await leftovers(world.cluster.api)).toEqual([]);
  return found.map(({ what }) => what);
}

const everything = (world: World) =>
  JSON.stringify(["Node", "NodeClaim", "NodePool"].map((kind) => world.cluster.all(kind)));

test.each([
  ["cordoned", ({ spec }) => spec.unschedulable],
  ["reserved", ({ spec }) => spec.taints?.some(({ key }) => key === "dovetail.sh/reserved")],
])("a node that is left %s is opened, and its pods run", async (_, isHeld) => {
  const world = await stage([
    nodePool("default"),
    daemonSet("agent", { cpu: "100m" }),
    deployment("web", 2, { cpu: "500m" }),
  ]);
  world.cluster.onChange((kind, after) => kind === "Node" && isHeld(after) && world.processes[0].crash());
  world.start();
  await world.clock.advance(2 * MINUTE);
  expect(nodes(world).some(isHeld)).toBe(true);
  await handBack(world);
  await world.clock.advance(MINUTE);
  expect(everything(world)).not.toContain("dovetail.sh/");
  expect(world.pendingPods()).toEqual([]);
});

test("a move that has not drained is called off, with its surge, and what an operator wrote stays", async () => {
  const slow = { container: { readinessProbe: { initialDelaySeconds: 600 } } };
  const pool = { ...nodePool("default"), metadata: { name: "default", annotations: { "dovetail.sh/surge": "true" } } };
  const world = await served([pool, deployment("web", 1, { cpu: "500m" }, slow)]);
  await world.clock.advance(11 * MINUTE);
  world.cloud.setImage("next");
  const replicas = () => world.cluster.find("Deployment", "web").spec.replicas;
  expect(await world.clock.until(() => replicas() === 2, 20 * MINUTE)).toBe(true);
  expect(await handBack(world)).toEqual(
    expect.arrayContaining(["its surge", "the taint karpenter.sh/disrupted", "the condition DisruptionReason"]),
  );
  expect([replicas(), claims(world).length]).toEqual([1, 2]);
  expect(everything(world).match(/dovetail\.sh\/[\w-]+/g)).toEqual(["dovetail.sh/surge"]);
});

test("an operator's cordon and Karpenter's own taint stay", async () => {
  const world = await served([nodePool("default", NO_CONSOLIDATION), deployment("web", 1, { cpu: "500m" })]);
  const spec = { unschedulable: true, taints: [{ key: "karpenter.sh/disrupted", effect: "NoSchedule" }] };
  world.processes[0].crash();
  world.cluster.patch("Node", nodes(world)[0].metadata, { spec });
  expect(await handBack(world)).toEqual(["the condition DisruptionAllowed"]);
});
