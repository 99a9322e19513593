/** A controller on another, empty control plane that has the same cloud and the same cluster name. */
import { simCloud } from "../src/cloud/sim/cloud.js";
import { silentLog } from "../src/host/log.js";
import { seededRandom } from "../src/model/random.js";
import { startController } from "../src/run/controller.js";
import { inlineDecider } from "../src/run/decider/decider.js";
import { DEFAULT_SETTINGS } from "../src/run/settings.js";
import { SimCluster } from "../src/sim/cluster/cluster.js";
import { type Call, Process } from "../src/sim/process.js";
import type { World, WorldOptions } from "../src/sim/world.js";
import { loadSolver } from "../src/solve/solve.js";

/** `hear` is given each of its calls to the cloud. */
export async function startSecondCluster(world: World, hear: (call: Call) => void, parts?: WorldOptions["parts"]) {
  const { clock } = world;
  const cluster = new SimCluster(clock, seededRandom(2));
  // Clusters in memory number their UIDs alike.
  const system = { apiVersion: "v1", kind: "Namespace", metadata: { name: "kube-system" } };
  cluster.remove("Namespace", system.metadata);
  cluster.apply(system, ...world.cluster.all("CustomResourceDefinition"));
  const process = new Process("second-cluster", {
    clock,
    deliveryTime: () => 0,
    intercept(call, proceed) {
      if (call.target === "cloud") hear(call);
      return proceed();
    },
  });
  const api = process.remote({ ...world.cloud.api, interruptions: undefined });
  const controller = startController({
    ...{ kube: process.kube(cluster.api), cloud: simCloud(api, { clock, log: silentLog }), clock: process.clock },
    ...{ log: silentLog, random: seededRandom(3), decider: inlineDecider(await loadSolver()), identity: process.name },
    settings: { ...DEFAULT_SETTINGS, disableLeaderElection: true },
    ...parts?.(process),
  });
  return { cluster, process, controller };
}
