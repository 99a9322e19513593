import { SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { type CloudAdapter, createCloud, repair, repairUnready } from "../adapter.js";
import type { Cloud, ConditionRule, NodeClass } from "../cloud.js";
import type { Lookup } from "../node-class-conditions.js";
import type { CloudConnection } from "../provider.js";
import { AwsAccount } from "./account.js";
import { AwsApi, type AwsClientOverrides } from "./api.js";
import { CatalogInputs } from "./catalogs.js";
import { driftOf } from "./drift.js";
import { isDenied } from "./errors.js";
import { EC2_NODE_CLASS_HASH, stampEc2NodeClass } from "./hash.js";
import { fleetLauncher } from "./launch/launcher.js";
import { type ResolvedNodeClass, readNodeClass } from "./node-class.js";
import { Notices } from "./notices/notices.js";
import { EC2_NODE_CLASS_KIND, ec2NodeClassSchema } from "./schema.js";
import { resolveSecurityGroups } from "./selectors/security-groups.js";
import type { AwsServices } from "./services.js";
import { servicesOf } from "./services.js";
import { readSettings } from "./settings.js";
import { Validation } from "./validation.js";

/** All but `Ready` are set by the EKS node monitoring agent. */
const CONDITION_RULES: readonly ConditionRule[] = [
  ...repairUnready(30),
  repair("AcceleratedHardwareReady", "False", 10),
  ...["Storage", "Networking", "Kernel", "ContainerRuntime"].map((part) => repair(`${part}Ready`, "False", 30)),
];

const NO_QUEUE =
  "INTERRUPTION_QUEUE is not set, so EC2 is polled: a spot notice may come too late for a drain and needs " +
  "ec2:DescribeSpotInstanceRequests, and stopped instances and reclaimed reservations are not drained";

export async function connectAws(connection: CloudConnection, overrides?: AwsClientOverrides): Promise<Cloud> {
  const settings = readSettings(connection);
  const services = servicesOf(new AwsAccount(await AwsApi.connect(connection, overrides), settings));
  const catalogs = new CatalogInputs(services);
  const validation = new Validation(services, catalogs);
  const notices = new Notices(services);

  const { account, templates } = services;
  const sweepTemplates = ({ metadata: { name } }: NodeClass): void => {
    if (settings.readOnly) return;
    void templates.sweep(name).catch((error) => {
      account.log.warn({ nodeClass: name, error: messageOf(error) }, "could not delete unused launch templates");
    });
  };
  const adapter: CloudAdapter<ResolvedNodeClass> = {
    nodeClassKind: EC2_NODE_CLASS_KIND,
    nodeClassHash: EC2_NODE_CLASS_HASH,
    nodeClassSchema: ec2NodeClassSchema,
    collectAfterMs: 30 * SECOND,
    conditionRules: CONDITION_RULES,
    interruptionWarning: settings.interruptionQueue ? undefined : NO_QUEUE,
    isDenied,
    parse: (nodeClass) => readNodeClass(nodeClass, settings),
    stamp: async (nodeClass) => stampEc2NodeClass(nodeClass, await account.caBundle()),
    lookups: (nodeClass) => lookupsOf(services, nodeClass),
    validate: (nodeClass, isAllowed) => validation.check(nodeClass, isAllowed).finally(() => sweepTemplates(nodeClass)),
    async release(nodeClass) {
      await templates.release(nodeClass.metadata.name);
      await services.profiles.release(nodeClass);
    },
    catalog: async (nodeClass) =>
      catalogs.recipe(settings.readOnly && !nodeClass.isAssumed ? await lookUpMarket(services, nodeClass) : nodeClass),
    launcher: (nodeClass, request, annotations) => fleetLauncher(services, nodeClass, request, annotations),
    registered: (claim) => services.instances.tag(claim),
    list: () => services.instances.list(),
    terminate: (providerId, clusterUid) => services.instances.terminate(providerId, clusterUid),
    drift: (claim, nodeClass) => driftOf(services, claim, nodeClass),
    poll: (handle, signal) => notices.poll(handle, signal),
  };
  return createCloud(adapter, connection);
}

/** Looks up only what decides the catalog. An alias's images are known without the cluster's version. */
async function lookUpMarket(services: AwsServices, nodeClass: ResolvedNodeClass): Promise<ResolvedNodeClass> {
  const found = await Promise.all([
    services.subnets.resolve(nodeClass),
    !nodeClass.alias && services.images.resolve(nodeClass),
    services.account.settings.reservedCapacity && services.reservations.resolve(nodeClass),
  ]);
  return { ...nodeClass, status: Object.assign({}, nodeClass.status, ...found) };
}

function lookupsOf(services: AwsServices, nodeClass: ResolvedNodeClass): Record<string, Lookup> {
  return {
    AMIsReady: () => services.images.resolve(nodeClass),
    // With the ReservedCapacity gate off, the reservations of an earlier lookup leave the status.
    SubnetsReady: async () => ({
      ...(await services.subnets.resolve(nodeClass)),
      ...(!services.account.settings.reservedCapacity && { capacityReservations: undefined }),
    }),
    SecurityGroupsReady: () => resolveSecurityGroups(services.account, nodeClass),
    InstanceProfileReady: () => services.profiles.resolve(nodeClass),
    PlacementGroupReady: () => services.placementGroups.get(nodeClass).then(() => ({})),
    ...(services.account.settings.reservedCapacity && {
      CapacityReservationsReady: () => services.reservations.resolve(nodeClass),
    }),
  };
}
