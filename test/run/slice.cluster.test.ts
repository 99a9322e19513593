import { expect, test } from "vitest";
import { NODE_CLAIM_KIND } from "../../src/api/schema/kinds.js";
import { NODE } from "../../src/kube/kinds.js";
import { instanceType } from "../build.js";
import { describeCluster, eventually } from "../cluster.js";
import { all, startController, startSimCloud, untilPodsRun } from "../live.js";
import { daemonSet, deployment, nodePool } from "../objects.js";

describeCluster("dovetail run", {}, (plane) => {
  test("pending pods become running nodes", async () => {
    const cloud = await startSimCloud(plane(), [instanceType("small", 2, 8, 0.1), instanceType("large", 8, 32, 0.36)]);
    const c = await startController(plane(), cloud.flags);
    await plane().apply([
      nodePool("default"),
      daemonSet("agent", { cpu: "100m" }),
      deployment("web", 20, { cpu: "750m" }),
    ]);
    await untilPodsRun(plane(), 20, 60000);
    await plane().kubectl(["scale", "deployment/web", "--replicas=0"]);
    await eventually(
      async () => (await all(plane(), NODE)).length + (await all(plane(), NODE_CLAIM_KIND)).length === 0,
      { timeoutMs: 90000 },
    );
    console.log(
      (await c.metrics())
        .split("\n")
        .filter((l) => /^(karp|dove)/.test(l) && !/bucket/.test(l))
        .join("\n"),
    );
    expect(await c.child.stop()).toBe(0);
    console.log(c.child.output());
  });
});
