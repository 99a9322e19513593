import { beforeAll, expect, test } from "vitest";
import { NODE_CLAIM_KIND } from "../../src/api/schema/kinds.js";
import { NODE, POD_DISRUPTION_BUDGET } from "../../src/kube/kinds.js";
import { instanceType } from "../build.js";
import { describeCluster, eventually } from "../cluster.js";
import { dovetail } from "../command.js";
import { all, type RunningCloud, startController, startSimCloud, untilPodsRun } from "../live.js";
import { daemonSet, deployment, nodePool, pdb } from "../objects.js";

describeCluster("dovetail run", {}, (plane) => {
  let cloud: RunningCloud;
  let controllers: Awaited<ReturnType<typeof startController>>[];
  const running = async () => (await cloud.instances()).filter(({ state }) => state === "running");
  const leads = async (controller) => /^leader_election_master_status\S+ 1$/m.test(await controller.metrics());

  beforeAll(async () => {
    cloud = await startSimCloud(plane(), [instanceType("small", 2, 8, 0.1), instanceType("large", 8, 32, 0.36)]);
    controllers = [await startController(plane(), cloud.flags)];
    await eventually(() => leads(controllers[0]));
    controllers.push(await startController(plane(), cloud.flags));
  });

  test("pending pods become running nodes, under the chart's account", async () => {
    await plane().apply([
      nodePool("default", {
        disruption: { consolidationPolicy: "WhenEmpty", consolidateAfter: "0s", budgets: [{ nodes: "100%" }] },
      }),
      daemonSet("agent", { cpu: "100m" }),
      deployment("web", 20, { cpu: "750m" }),
    ]);
    await untilPodsRun(plane(), 20, 120_000);
    expect((await running()).map(({ instanceType }) => instanceType)).toEqual(["large", "large"]);
    const [leader, standby] = controllers;
    const metrics = await leader.metrics();
    expect(metrics).toContain('dovetail_steered_pods_total{outcome="planned"} 20');
    expect(metrics).toContain('dovetail_nodepool_price_per_hour{nodepool="default",capacity_type="on-demand"} 0.72');
    expect([await leader.probe("/healthz"), await standby.probe("/healthz"), await leads(standby)]).toEqual([
      200,
      200,
      false,
    ]);
    expect(leader.child.output()).not.toMatch(/forbidden|permission/);
    await eventually(async () =>
      (await plane().kubectl(["get", "events", "-o", "yaml"])).includes("reason: Nominated"),
    );
  });

  test("doctor finds nothing wrong, and then names a schedule and a hash version that it can't read", async () => {
    const doctor = () =>
      dovetail([
        "doctor",
        ...cloud.flags,
        "--kubeconfig",
        plane().kubeconfig,
        "--service-account=kube-system/dovetail",
      ]);
    const well = await doctor();
    expect([well.status, well.stdout]).toEqual([
      0,
      expect.stringMatching(/held by Dovetail.*drift: ok\n\n0 errors, 0 warnings/s),
    ]);
    const odd = nodePool("odd", {
      disruption: { consolidateAfter: "0s", budgets: [{ nodes: "1", schedule: "0 0 * * sat-sun", duration: "1h" }] },
      limits: { cpu: 0 },
    });
    await plane().apply([
      { ...odd, metadata: { name: "odd", annotations: { "karpenter.sh/nodepool-hash-version": "v99" } } },
    ]);
    expect((await doctor()).stdout).toMatch(/NodePool odd: .*sat-sun.*NodePool odd: version v99/s);
    await plane().kubectl(["delete", "nodepool", "odd"]);
  });

  test("SIGTERM ends the leader cleanly, and the standby takes over", async () => {
    expect(await controllers[0].child.stop()).toBe(0);
    await eventually(() => leads(controllers[1]));
  });

  test("a restart of the API server in mid-drain loses nothing", async () => {
    await plane().apply([pdb("web", { maxUnavailable: 1 })]);
    await eventually(async () => (await all(plane(), POD_DISRUPTION_BUDGET))[0].status.disruptionsAllowed === 1);
    const [old] = await running();
    await plane().api.delete(NODE_CLAIM_KIND, { name: old.nodeClaim });
    await eventually(async () =>
      /^karpenter_nodes_eviction_requests_total\{code="200"/m.test(await controllers[1].metrics()),
    );
    await plane().restartApiServer();
    expect(await running()).toContainEqual(old);
    await plane().api.delete(POD_DISRUPTION_BUDGET, { namespace: "default", name: "web" });

    // One that could not renew its lease in time has ended, and its Deployment would start another.
    await startController(plane(), cloud.flags);
    await eventually(async () => !(await running()).some(({ id }) => id === old.id), { timeoutMs: 180_000 });
    await untilPodsRun(plane(), 20, 120_000);
    const launched = await cloud.instances();
    expect(new Set(launched.map(({ nodeClaim }) => nodeClaim)).size).toBe(launched.length);
    await eventually(async () => {
      const claims = (await all(plane(), NODE_CLAIM_KIND)).map(({ metadata }) => metadata.name);
      expect((await running()).map(({ nodeClaim }) => nodeClaim).sort()).toEqual(claims.sort());
      expect((await all(plane(), NODE)).flatMap(({ spec }) => spec.taints ?? [])).toEqual([]);
    });
  });

  test("scaled to zero, nothing is left", async () => {
    await plane().kubectl(["scale", "deployment/web", "--replicas=0"]);
    await eventually(
      async () =>
        expect([...(await running()), ...(await all(plane(), NODE_CLAIM_KIND)), ...(await all(plane(), NODE))]).toEqual(
          [],
        ),
      { timeoutMs: 180_000 },
    );
  });
});
