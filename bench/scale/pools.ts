/** The controller with 200 NodePools, on a real control plane with the simulated cloud: from a pending pod to its launch. */

import { setTimeout } from "node:timers/promises";
import { startControlPlane } from "../../scripts/control-plane/control-plane.js";
import { eventually } from "../../scripts/control-plane/eventually.js";
import { provider } from "../../src/cloud/aws/index.js";
import { POD } from "../../src/kube/kinds.js";
import { SECOND } from "../../src/model/duration.js";
import { startController, startSimCloud } from "../../test/live.js";
import { nodePool, pod } from "../../test/objects.js";
import { median } from "../median.js";
import { Gauge } from "./gauge.js";
import { demote } from "./priority.js";

const POOLS = 200;
const RUNS = 5;
const PAUSE_MS = 8 * SECOND;
const PATIENCE = { timeoutMs: 120 * SECOND, intervalMs: 50 };

/** Every other pool is tainted for its team. The rest take any pod. */
function teamPool(index: number): object {
  const team = `team-${index}`;
  const requirements = [{ key: "karpenter.sh/capacity-type", operator: "In", values: ["on-demand"] }];
  const taints = index % 2 === 0 ? [] : [{ key: "team", value: team, effect: "NoSchedule" }];
  return nodePool(team, { limits: { cpu: "1000" } }, { requirements, taints }, { labels: { team } });
}

/** Every other pod is a team's. None fits beside another. */
function pendingPod(index: number): ReturnType<typeof pod> {
  const team = `team-${index}`;
  const own = { nodeSelector: { team }, tolerations: [{ key: "team", value: team }] };
  return pod(`pod-${index}`, { cpu: "12" }, index % 2 === 0 ? {} : own);
}

const plane = await startControlPlane();
try {
  const cloud = await startSimCloud(plane, (await provider.offline({ region: "us-east-1", settings: {} })).types);
  for (const child of [...plane.components.values(), cloud.child]) await demote(child);
  await plane.apply(Array.from({ length: POOLS }, (_, index) => teamPool(index)));
  const gauge = new Gauge(await startController(plane, cloud.flags));
  await eventually(() => gauge.timesOf("the caches are full").length > 0, PATIENCE);
  await setTimeout(3 * PAUSE_MS);
  const times: number[] = [];
  for (let index = 0; index < RUNS; index++) {
    const start = Date.now();
    await plane.api.create(POD, pendingPod(index));
    await eventually(async () => (await cloud.instances()).length > index, PATIENCE);
    times.push((Date.now() - start) / SECOND);
    await setTimeout(PAUSE_MS);
  }
  console.log("| Pools | Pod to launch, median | The first pod | Peak memory | CPU time |");
  console.log("| ---: | ---: | ---: | ---: | ---: |");
  const seconds = [median(times), times[0]].map((time) => `${time?.toFixed(1)} s`);
  const use = [`${gauge.memoryMib("VmHWM").toFixed(0)} MiB`, `${gauge.cpuSeconds().toFixed(1)} s`];
  console.log(`| ${[POOLS, ...seconds, ...use].join(" | ")} |`);
} finally {
  await plane.stop();
}
