import { MINUTE } from "../../model/duration.js";
import { type CloudAdapter, createCloud, repair, repairUnready, spotNotice } from "../adapter.js";
import type { Cloud, ConditionRule } from "../cloud.js";
import type { CloudConnection } from "../provider.js";
import { hasCluster } from "../provider.js";
import { type AzureClientOverrides, accountOf } from "./account.js";
import { driftOf } from "./drift.js";
import { isDenied } from "./errors.js";
import { AKS_NODE_CLASS_HASH, stampAksNodeClass } from "./hash.js";
import { listInstances, terminate } from "./instances/instances.js";
import { NodeLauncher } from "./launch/launcher.js";
import { aksLabel } from "./names.js";
import { type ResolvedNodeClass, readNodeClass } from "./node-class.js";
import { lookupsOf, validate } from "./resolve.js";
import { AKS_NODE_CLASS_KIND, aksNodeClassSchema } from "./schema.js";
import { servicesOf } from "./services.js";
import { readSettings } from "./settings.js";

const CONDITION_RULES: readonly ConditionRule[] = [
  ...repairUnready(10),
  repair(aksLabel("NodeHealthy"), "False", 0),
  // AKS's node problem detector sets it about 30 s before a spot VM is evicted, and also for a mere advisory.
  { ...spotNotice("PreemptionScheduled"), unlessMessageHas: "SpotRebalanceRecommendation" },
];

export async function connectAzure(connection: CloudConnection, overrides?: AzureClientOverrides): Promise<Cloud> {
  const settings = readSettings(connection.settings, await hasCluster(connection));
  const services = servicesOf(accountOf(connection, settings, overrides));
  const adapter: CloudAdapter<ResolvedNodeClass> = {
    nodeClassKind: AKS_NODE_CLASS_KIND,
    nodeClassHash: AKS_NODE_CLASS_HASH,
    nodeClassSchema: aksNodeClassSchema,
    collectAfterMs: 5 * MINUTE,
    conditionRules: CONDITION_RULES,
    isDenied,
    parse: (nodeClass) => readNodeClass(nodeClass, settings),
    stamp: stampAksNodeClass,
    lookups: (nodeClass) => lookupsOf(services, connection, nodeClass),
    validate: (nodeClass) => validate(services, nodeClass),
    registered: settings.vms && (({ providerId }) => services.plainVms.addExtension(providerId)),
    catalog: (nodeClass) => services.market.catalog(nodeClass),
    launcher: async (nodeClass, request) =>
      new NodeLauncher(services, nodeClass, request, await services.market.skus.getWithoutWaiting()),
    list: () => listInstances(services),
    terminate: (providerId, clusterUid) => terminate(services, providerId, clusterUid),
    drift: (claim, nodeClass) => driftOf(services, claim, nodeClass),
    poll: (handle, signal) => services.watch.poll(handle, signal),
  };
  return createCloud(adapter, connection);
}
