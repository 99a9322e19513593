import { expect, test } from "vitest";
import { describeCluster } from "../../../test/cluster.js";
import { FakeAzure } from "../../../test/fakes/azure/azure.js";
import { joinCluster } from "../../../test/fakes/azure/boot.js";
import { NODE_CLASS_REF } from "../../../test/fakes/azure/fixture.js";
import { aksNodeClass } from "../../../test/fakes/azure/market.js";
import { listen } from "../../../test/fakes/azure/transport.js";
import { liveKubelets, removePods } from "../../../test/fakes/live.js";
import { poolOf } from "../../../test/fakes/world.js";
import { installCrds, startController, untilPodsRun } from "../../../test/live.js";
import { pod } from "../../../test/objects.js";
import { systemClock } from "../../host/clock.js";

const ON_DEMAND = { "karpenter.sh/capacity-type": "on-demand" };

/** Each takes most of a small node, so that no two share one. */
const PODS = [
  pod(
    "zonal",
    { cpu: "1200m" },
    { nodeSelector: { ...ON_DEMAND, "topology.kubernetes.io/zone": "eastus-2", "kubernetes.io/arch": "amd64" } },
  ),
  pod(
    "regional",
    { cpu: "1200m" },
    { nodeSelector: { ...ON_DEMAND, "karpenter.azure.com/placement-scope": "regional" } },
  ),
  pod("spot", { cpu: "1200m" }, { nodeSelector: { "kubernetes.azure.com/scalesetpriority": "spot" } }),
  pod(
    "arm",
    { cpu: "1200m" },
    { nodeSelector: { ...ON_DEMAND, "topology.kubernetes.io/zone": "eastus-1", "kubernetes.io/arch": "arm64" } },
  ),
  pod(
    "gpu",
    { cpu: "3", "nvidia.com/gpu": 1 },
    { nodeSelector: { ...ON_DEMAND, "topology.kubernetes.io/zone": "eastus-3" } },
  ),
];

describeCluster("dovetail run --cloud azure", {}, (cluster) => {
  test("zonal, regional, spot, Arm and GPU pods each get a machine, which goes after them", {
    timeout: 240_000,
  }, async () => {
    const plane = cluster();
    const azure = new FakeAzure(systemClock);
    Object.assign(azure.fleet, { createMs: 500, deleteMs: 200 });
    joinCluster(azure, liveKubelets(plane), 500);
    await installCrds(plane, "azure");
    await plane.apply([aksNodeClass(), poolOf(NODE_CLASS_REF, {}, "0s"), ...PODS]);
    const { env } = await listen(azure.handle);
    const { child } = await startController(plane, ["--cloud", "azure"], { ...env, BATCH_IDLE_DURATION: "200ms" });

    const pods = await untilPodsRun(plane, PODS.length, 90_000);
    const machines = [...azure.fleet.machines.values()];
    const bought = pods.map(({ metadata, spec }) => {
      const { zones, properties } = machines.find((each) => each.properties.kubernetes.nodeName === spec.nodeName);
      return [metadata.name, { zones, ...properties }];
    });
    expect(Object.fromEntries(bought)).toMatchObject({
      zonal: { zones: ["2"], priority: "Regular", hardware: { vmSize: "Standard_D2s_v5" } },
      regional: { zones: [], priority: "Regular" },
      spot: { priority: "Spot" },
      arm: { hardware: { vmSize: "Standard_D2ps_v5" }, nodeImageVersion: expect.stringContaining("arm64") },
      gpu: { hardware: { vmSize: "Standard_NC4as_T4_v3", gpuProfile: { driver: "Install" } } },
    });
    expect(machines).toHaveLength(PODS.length);

    await removePods(plane, PODS, () => azure.fleet.machines.size);
    expect([azure.fleet.vms.size, azure.callsOf("machines/write").length]).toEqual([0, PODS.length]);
    await child.stop();
  });
});
