import { expect, test } from "vitest";
import { dovetailOutput } from "../../scripts/control-plane/child.js";
import { NODE_CLAIM_KIND, NODE_POOL_KIND } from "../../src/api/schema/kinds.js";
import { DEPLOYMENT, NODE } from "../../src/kube/kinds.js";
import { type ControlPlane, describeCluster, eventually } from "../cluster.js";
import { all, type RunningCloud, startController, startSimCloud, untilPodsRun } from "../live.js";

const CATALOG = "../shared/bench/catalog-aws.json";
const fileOf = (workload: string) => `../shared/bench/workloads/${workload}.yaml`;

/** Waits for every pod, and gives all that was launched as a multiple of the offline plan's price. */
async function overPlan(plane: ControlPlane, cloud: RunningCloud, workload: string): Promise<number> {
  const { summary } = JSON.parse(
    await dovetailOutput(["plan", "-f", fileOf(workload), "--catalog", CATALOG, "-o", "json"]),
  );
  await untilPodsRun(plane, summary.pods, 300_000);
  const launched = (await cloud.instances()).reduce((total, { pricePerHour }) => total + pricePerHour, 0);
  console.info(`${workload}: launched ${launched.toFixed(3)} an hour, planned ${summary.pricePerHour.toFixed(3)}`);
  return launched / summary.pricePerHour;
}

for (const workload of ["services-300", "trace-cpu"]) {
  describeCluster(workload, {}, (plane) => {
    test("runs for at most 2% over its offline plan, and scaled to zero leaves nothing", async () => {
      const cloud = await startSimCloud(plane(), CATALOG);
      await startController(plane(), cloud.flags);
      await plane().kubectl(["apply", "--server-side", "-f", fileOf(workload)]);
      expect.soft(await overPlan(plane(), cloud, workload)).toBeLessThanOrEqual(1.02);

      // The default budget of 10% would only make this take longer.
      const budgets = [{ nodes: "100%" }];
      await plane().api.patch(NODE_POOL_KIND, { name: "default" }, { spec: { disruption: { budgets } } });
      for (const { metadata } of await all(plane(), DEPLOYMENT))
        await plane().api.patch(DEPLOYMENT, metadata, { spec: { replicas: 0 } });
      await eventually(
        async () => {
          expect((await cloud.instances()).filter(({ state }) => state === "running")).toEqual([]);
          expect([...(await all(plane(), NODE_CLAIM_KIND)), ...(await all(plane(), NODE))]).toEqual([]);
        },
        { timeoutMs: 180_000, intervalMs: 1000 },
      );
    });
  });
}

describeCluster("trace-cpu, with the controller killed five times", {}, (plane) => {
  test("leaks nothing, launches no claim twice, and costs at most 5% over the plan", async () => {
    const cloud = await startSimCloud(plane(), CATALOG);
    const start = () => startController(plane(), [...cloud.flags, "--disable-leader-election"]);
    let controller = await start();
    await plane().kubectl(["apply", "--server-side", "-f", fileOf("trace-cpu")]);
    for (const moment of [
      "created a NodeClaim",
      "created a NodeClaim",
      "launched a NodeClaim",
      "registered a node",
      "initialised a node",
    ]) {
      // An earlier process may have got through all of that stage.
      await eventually(async () => controller.child.output().includes(moment), {
        intervalMs: 5,
        timeoutMs: 30_000,
      }).catch(() => {});
      await controller.child.stop("SIGKILL");
      controller = await start();
    }
    expect.soft(await overPlan(plane(), cloud, "trace-cpu")).toBeLessThanOrEqual(1.05);
    const launched = (await cloud.instances()).map(({ nodeClaim }) => nodeClaim);
    expect(new Set(launched).size).toBe(launched.length);
    await eventually(async () => {
      const running = (await cloud.instances()).filter(({ state }) => state === "running");
      const claims = (await all(plane(), NODE_CLAIM_KIND)).map(({ metadata }) => metadata.name);
      expect(running.map(({ nodeClaim }) => nodeClaim).sort()).toEqual(claims.sort());
    });
  });
});
