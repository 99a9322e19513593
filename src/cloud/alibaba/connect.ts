import { MINUTE } from "../../model/duration.js";
import { InputError } from "../../model/errors.js";
import { GIB } from "../../model/quantity.js";
import { type CatalogRecipe, type CloudAdapter, createCloud, repairUnready, spotNotice } from "../adapter.js";
import type { Cloud, Launched } from "../cloud.js";
import { hasExactly, Unresolved } from "../node-class-conditions.js";
import type { CloudConnection } from "../provider.js";
import { hasCluster } from "../provider.js";
import { AlibabaAccount } from "./account.js";
import type { AlibabaClientOverrides } from "./api.js";
import { isDenied } from "./errors.js";
import { ECS_NODE_CLASS_HASH, stampEcsNodeClass } from "./hash.js";
import { groupLauncher } from "./launch/launcher.js";
import { checkUserData } from "./launch/user-data.js";
import type { ResolvedNodeClass } from "./node-class.js";
import { readNodeClass } from "./node-class.js";
import { ECS_NODE_CLASS_KIND, ecsNodeClassSchema } from "./schema.js";
import { resolveImages } from "./selectors/images.js";
import { resolveSecurityGroups } from "./selectors/security-groups.js";
import type { AlibabaServices } from "./services.js";
import { servicesOf } from "./services.js";
import { type AlibabaSettings, readSettings } from "./settings.js";
import { catalogOf } from "./types/catalog.js";

export async function connectAlibaba(connection: CloudConnection, overrides?: AlibabaClientOverrides): Promise<Cloud> {
  const settings = readSettings(connection.settings, await hasCluster(connection));
  const services = servicesOf(new AlibabaAccount(connection, settings, overrides));
  const { account, vSwitches } = services;

  async function catalog(given: ResolvedNodeClass): Promise<CatalogRecipe> {
    // One that is read from a file, as when a catalog is saved, has not been resolved.
    const found = given.isAssumed || given.status?.vSwitches ? undefined : await vSwitches.resolve(given);
    const nodeClass = found ? { ...given, status: { ...given.status, ...found } } : given;
    const [market, sizing] = await Promise.all([services.market.getWithoutWaiting(), account.sizing()]);
    const { status } = nodeClass;
    const zones = status?.vSwitches?.map(({ zoneID }) => zoneID).filter((zone) => vSwitches.best(nodeClass, zone));
    return {
      inputs: [market, JSON.stringify([sizing, status?.images, zones])],
      build: () => catalogOf(nodeClass, sizing, market, zones),
    };
  }

  const adapter: CloudAdapter<ResolvedNodeClass> = {
    nodeClassKind: ECS_NODE_CLASS_KIND,
    nodeClassHash: ECS_NODE_CLASS_HASH,
    nodeClassSchema: ecsNodeClassSchema,
    // ECS gives an instance's age only to the minute.
    collectAfterMs: 2 * MINUTE,
    // ACK's node problem detector sets the second 5 minutes before a spot instance is taken back.
    conditionRules: [...repairUnready(30), ...(settings.interruption ? [spotNotice("InstanceExpired")] : [])],
    isDenied,
    parse: readNodeClass,
    stamp: stampEcsNodeClass,
    lookups: (nodeClass) => ({
      VSwitchesReady: () => vSwitches.resolve(nodeClass),
      SecurityGroupsReady: () => resolveSecurityGroups(account, nodeClass),
      ImagesReady: () => resolveImages(account, nodeClass),
    }),
    validate: (nodeClass) => validate(settings, nodeClass),
    catalog,
    launcher: (nodeClass, request, annotations) => groupLauncher(services, nodeClass, request, annotations),
    registered: (claim) => services.instances.tag(claim),
    list: () => services.instances.list(),
    terminate: (providerId, clusterUid) => services.instances.terminate(providerId, clusterUid),
    drift: (claim, nodeClass) => driftOf(services, claim, nodeClass),
  };
  return createCloud(adapter, connection);
}

/** An instance takes 20, and Dovetail gives it 7. */
const MAX_TAGS = 13;
const LEAST_ESSD_GIB = { PL0: 0, PL1: 0, PL2: 461, PL3: 1261 };

function validate({ isManaged }: AlibabaSettings, { spec, diskBytes, diskCategories }: ResolvedNodeClass): void {
  const reserved = Object.entries(spec.tags ?? {}).find(
    ([key, value]) => /^(aliyun|acs:)/.test(key) || value.startsWith("acs:") || /https?:\/\//.test(`${key} ${value}`),
  );
  if (reserved)
    throw new InputError(
      `spec.tags[${JSON.stringify(reserved[0])}]: ECS takes no tag that starts with aliyun or acs:, or holds a URL`,
    );
  const level = spec.systemDisk?.performanceLevel ?? "PL0";
  if (diskCategories.includes("cloud_essd") && Math.ceil(diskBytes / GIB) < LEAST_ESSD_GIB[level])
    throw new InputError(
      `spec.systemDisk.performanceLevel is ${level}, which needs a disk of at least ${LEAST_ESSD_GIB[level]} GiB`,
    );
  const tags = Object.keys(spec.tags ?? {}).length;
  if (tags > MAX_TAGS) throw new InputError(`spec.tags has ${tags} tags, but an instance has room for ${MAX_TAGS}`);
  checkUserData(spec.userData, isManaged);
  if (isManaged && spec.kubeletConfiguration?.evictionMaxPodGracePeriod !== undefined)
    throw new Unresolved(
      "UnsupportedField",
      "ACK has no setting for spec.kubeletConfiguration.evictionMaxPodGracePeriod",
    );
}

/** Karpenter's reasons, in its order. A list that is empty, or a lookup that fails, rejects: it is never drift. */
async function driftOf(
  { instances }: AlibabaServices,
  claim: Launched,
  { metadata, status }: ResolvedNodeClass,
): Promise<string | undefined> {
  const { vSwitches, securityGroups } = status ?? {};
  if (!vSwitches?.length || !securityGroups?.length)
    throw new Error(`ECSNodeClass ${metadata.name} has no vSwitches or security groups to compare with`);
  const { InstanceId, SecurityGroupIds, VpcAttributes } = await instances.get(claim.providerId, "last listed");
  const groups = SecurityGroupIds?.SecurityGroupId;
  if (!groups?.length || !VpcAttributes?.VSwitchId) throw new Error(`ECS shows no network for ${InstanceId}`);
  if (!hasExactly(groups, securityGroups)) return "SecurityGroupDrift";
  return vSwitches.some(({ id }) => id === VpcAttributes.VSwitchId) ? undefined : "VSwitchDrift";
}
