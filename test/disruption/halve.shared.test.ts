import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { dump, loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { dovetailOutput } from "../../scripts/control-plane/child.js";
import { NODE } from "../../src/kube/kinds.js";
import { MINUTE, SECOND } from "../../src/model/duration.js";
import type { NodeObject } from "../../src/sim/objects.js";
import { describeCluster, eventually } from "../cluster.js";
import { all, startController, startSimCloud, untilPodsRun } from "../live.js";

const CATALOG = "../shared/bench/catalog-aws.json";
const WORKLOAD = "../shared/bench/workloads/services-300.yaml";
/** Over a poll and a confirmation, so that a move that was coming would have begun. */
const REST_MS = 35 * SECOND;

function workload(share: number) {
  return loadAll(readFileSync(WORKLOAD, "utf8")).map((object) => {
    if (object.kind === "NodePool") object.spec.disruption = { consolidateAfter: "0s", budgets: [{ nodes: "50%" }] };
    if (object.kind === "Deployment") object.spec.replicas = Math.ceil(object.spec.replicas * share);
    return object;
  });
}

describeCluster("services-300", {}, (plane) => {
  test("halved under a budget of 50%, comes to rest within 5 minutes at most 5% over a fresh plan", async () => {
    const file = join(plane().dir, "halved.yaml");
    writeFileSync(
      file,
      workload(0.5)
        .map((object) => dump(object))
        .join("---\n"),
    );
    const { summary: fresh } = JSON.parse(
      await dovetailOutput(["plan", "-f", file, "--catalog", CATALOG, "-o", "json"]),
    );
    const cloud = await startSimCloud(plane(), CATALOG);
    const controller = await startController(plane(), cloud.flags);
    const running = async () => (await cloud.instances()).filter(({ state }) => state === "running");
    const price = async () => (await running()).reduce((total, { pricePerHour }) => total + pricePerHour, 0);
    await plane().apply(workload(1));
    await untilPodsRun(
      plane(),
      workload(1).reduce((pods, { spec }) => pods + (spec.replicas ?? 0), 0),
      3 * MINUTE,
    );
    const before = await price();

    await plane().apply(workload(0.5));
    const start = performance.now();
    let tookMs = 0;
    await eventually(
      async () => {
        expect(await price()).toBeLessThanOrEqual(fresh.pricePerHour * 1.05);
        const pods = await untilPodsRun(plane(), fresh.pods, 0);
        const instances = await cloud.instances();
        tookMs = performance.now() - start;
        await setTimeout(REST_MS);
        expect(await cloud.instances()).toEqual(instances);
        expect((await untilPodsRun(plane(), fresh.pods, 0)).map(({ metadata }) => metadata.uid)).toEqual(
          pods.map(({ metadata }) => metadata.uid),
        );
        expect((await all<NodeObject>(plane(), NODE)).flatMap(({ spec }) => spec?.taints ?? [])).toEqual([]);
      },
      { timeoutMs: 5 * MINUTE, intervalMs: 2 * SECOND },
    );
    expect(tookMs).toBeLessThanOrEqual(5 * MINUTE);

    const counts = (await controller.metrics()).matchAll(/^dovetail_disruption_evictions_total\S+ (\d+)/gm);
    const evictions = [...counts].reduce((total, [, count]) => total + Number(count), 0);
    const [from, to, planned] = [before, await price(), fresh.pricePerHour].map((amount) => amount.toFixed(3));
    console.info(
      `From ${from} to ${to} an hour (a fresh plan: ${planned}) in ${Math.round(tookMs / SECOND)} s, ` +
        `with ${evictions} evictions among ${fresh.pods} pods`,
    );
  });
});
