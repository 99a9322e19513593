/** Fills a cluster as a plan would, but binds the pods itself: on two cores the scheduler would take several times as long. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { dovetailOutput } from "../../scripts/control-plane/child.js";
import type { ControlPlane } from "../../scripts/control-plane/control-plane.js";
import { eventually } from "../../scripts/control-plane/eventually.js";
import { NODE_CLAIM_KIND } from "../../src/api/schema/kinds.js";
import { NAMESPACE, NODE, POD } from "../../src/kube/kinds.js";
import { listAll } from "../../src/kube/list.js";
import { MINUTE, SECOND } from "../../src/model/duration.js";
import { INSTANCE_TYPE, NODE_POOL, ZONE } from "../../src/model/labels.js";
import type { PlanOutput } from "../../src/report/plan-output.js";
import type { Workload } from "../../src/sim/objects.js";
import type { RunningCloud } from "../../test/live.js";
import type { nodePool } from "../../test/objects.js";

const CONCURRENCY = 16;
export const LONG = { timeoutMs: 30 * MINUTE, intervalMs: 5 * SECOND };

async function each<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: CONCURRENCY }, async () => {
      for (const item of queue) await work(item);
    }),
  );
}

export async function populate(
  plane: ControlPlane,
  cloud: RunningCloud,
  [pool, agent]: [ReturnType<typeof nodePool>, object],
  workloads: readonly Workload[],
): Promise<void> {
  const { api, dir } = plane;
  const file = join(dir, "workloads.json");
  writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items: [pool, agent, ...workloads] }));
  const plan: PlanOutput = JSON.parse(
    await dovetailOutput(["plan", "-f", file, "--catalog", join(dir, "catalog.json"), "-o", "json"]),
  );
  const pause = (value: string | null): Promise<unknown> =>
    api.patch(
      NAMESPACE,
      { name: "kube-system" },
      { metadata: { annotations: { "dovetail.sh/pause-disruption": value } } },
    );
  await pause("true");
  await plane.apply([pool]);

  console.error(`Launching ${plan.nodes.length} nodes`);
  const { metadata, spec } = pool.spec.template;
  await each(plan.nodes, ({ name, instanceType, zone }) => {
    const chosen = Object.entries({ [INSTANCE_TYPE]: instanceType, [ZONE]: zone });
    const requirements = [
      ...spec.requirements,
      ...chosen.map(([key, value]) => ({ key, operator: "In", values: [value] })),
    ];
    const labels = { ...metadata?.labels, [NODE_POOL]: pool.metadata.name };
    return api.create(NODE_CLAIM_KIND, { metadata: { name, labels }, spec: { ...spec, requirements } });
  });
  const initialized = { labelSelector: "karpenter.sh/initialized" };
  await eventually(async () => (await listAll(api, NODE, initialized)).length === plan.nodes.length, LONG);
  await plane.apply([agent]);

  console.error(`Binding ${plan.summary.pods} pods`);
  const hosts = new Map((await cloud.instances()).map(({ nodeClaim, nodeName }) => [nodeClaim, nodeName]));
  const templates = new Map(workloads.map(({ metadata, spec }) => [metadata.name, spec.template]));
  await each(plan.nodes, async ({ name: claim, pods }) => {
    for (const name of pods.map((id) => id.replace(/.*\//, ""))) {
      const { metadata, spec } = templates.get(name.replace(/-\d+$/, "")) ?? {};
      await api.create(POD, {
        metadata: { ...metadata, name, namespace: "default" },
        spec: { ...spec, nodeName: hosts.get(claim) },
      });
    }
  });
  await eventually(async () => (await listAll(api, POD, { fieldSelector: "status.phase=Pending" })).length === 0, {
    ...LONG,
    intervalMs: 20 * SECOND,
  });
  await pause(null);
}
