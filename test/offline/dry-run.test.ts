import { expect, test } from "vitest";
import { silentLog } from "../../src/host/log.js";
import { MINUTE } from "../../src/model/duration.js";
import { deployment, nodePool, pod } from "../objects.js";
import { NO_CONSOLIDATION, nodes, recordCalls, served } from "../run/stage.js";

test("beside a leader, a dry run says each thing once, and writes nothing to the cluster or the cloud", async () => {
  const lines: Record<string, unknown>[] = [];
  const log = { ...silentLog, info: (fields, message) => fields.dryRun && lines.push({ ...fields, message }) };
  const world = await served([nodePool("default", NO_CONSOLIDATION), deployment("web", 1, { cpu: 6 })], { log });
  const calls = recordCalls(world);
  const dry = world.start({ dryRun: true });
  await world.clock.advance(MINUTE);
  expect(lines).toEqual([]);

  // The leader dies, so that what it would have done stays undone.
  const [large] = nodes(world);
  world.processes[0].crash();
  world.cluster.apply(nodePool("default", { disruption: { consolidateAfter: "0s" } }));
  world.cluster.replace(deployment("web", 1, { cpu: 1 }));
  await world.clock.advance(10 * MINUTE);
  expect(lines.at(-1)).toMatchObject({
    ...{ message: "would disrupt nodes", reason: "Underutilized", nodes: [large.metadata.name] },
    ...{ replacements: ["small"], savingPerHour: expect.closeTo(0.4), evictions: 1 },
  });

  lines.length = 0;
  world.cluster.apply(pod("late", { cpu: 8 }), pod("huge", { cpu: 64 }));
  await world.clock.advance(20 * MINUTE);
  expect(lines.filter(({ message }) => message !== "would disrupt nodes")).toMatchObject([
    { message: "would launch nodes", instanceType: "large", nodes: 1, pricePerHour: 0.5, firstPod: "default/late" },
    { message: "would leave pods pending", reason: expect.stringContaining("64"), firstPod: "default/huge" },
  ]);
  const verbs = new Set(calls.filter(({ process }) => process === dry).map(({ target, verb }) => `${target} ${verb}`));
  expect([...verbs].filter((verb) => !/ (list|watch|get|describe|instanceTypes)$/.test(verb))).toEqual([]);
  expect(verbs).toContain("kube list");
  expect(dry.alive).toBe(true);
});
