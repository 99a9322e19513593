import { expect, test } from "vitest";
import { dovetailOutput } from "../../scripts/control-plane/child.js";
import { NODE_CLAIM_KIND, NODE_POOL_KIND } from "../../src/api/schema/kinds.js";
import { DEPLOYMENT, NODE } from "../../src/kube/kinds.js";
import { describeCluster, eventually } from "../cluster.js";
import { all, startController, startSimCloud, untilPodsRun } from "../live.js";

const CATALOG = "../shared/bench/catalog-aws.json";

for (const workload of ["services-300", "trace-cpu"]) {
  describeCluster(workload, {}, (plane) => {
    test("runs for at most 2% over its offline plan, and scaled to zero leaves nothing", async () => {
      const file = `../shared/bench/workloads/${workload}.yaml`;
      const { summary } = JSON.parse(await dovetailOutput(["plan", "-f", file, "--catalog", CATALOG, "-o", "json"]));
      const cloud = await startSimCloud(plane(), CATALOG);
      const c = await startController(plane(), cloud.flags);
      await plane().kubectl(["apply", "--server-side", "-f", file]);
      await untilPodsRun(plane(), summary.pods, 180_000);

      const launched = (await cloud.instances()).reduce((total, { pricePerHour }) => total + pricePerHour, 0);
      console.info(`${workload}: launched ${launched.toFixed(3)} an hour, planned ${summary.pricePerHour.toFixed(3)}`);
      console.log(
        new Date(),
        (await c.metrics())
          .split("\n")
          .filter((l) => /^(dovetail_steer|process_cpu|process_res|nodejs_eventloop_lag_max)/.test(l))
          .join("\n"),
      );
      console.log(
        c.child
          .output()
          .split("\n")
          .filter((l) => !/a NodeClaim|a node"/.test(l))
          .join("\n"),
      );
      expect.soft(launched).toBeLessThanOrEqual(summary.pricePerHour * 1.02);

      // The default budget of 10% would only make this take longer.
      await plane().api.patch(
        NODE_POOL_KIND,
        { name: "default" },
        { spec: { disruption: { budgets: [{ nodes: "100%" }] } } },
      );
      for (const { metadata } of await all(plane(), DEPLOYMENT)) {
        await plane().api.patch(DEPLOYMENT, metadata, { spec: { replicas: 0 } });
      }
      await eventually(
        async () => {
          expect((await cloud.instances()).filter(({ state }) => state === "running")).toEqual([]);
          expect([...(await all(plane(), NODE_CLAIM_KIND)), ...(await all(plane(), NODE))]).toEqual([]);
        },
        { timeoutMs: 180_000, intervalMs: 1000 },
      );
      console.log(
        new Date(),
        c.child
          .output()
          .split("\n")
          .filter((l) => /"(WARN|ERROR)"/.test(l))
          .slice(0, 20)
          .join("\n"),
      );
    });
  });
}
