import { KWOK_NODE_CLASS_KIND } from "../../api/schema/kinds.js";
import { kwokNodeClassSchema } from "../../api/schema/kwok-node-class.js";
import { parseObject } from "../../api/schema/parse.js";
import { DerivedByName } from "../../model/derived.js";
import { MINUTE, parseDuration, SECOND } from "../../model/duration.js";
import type { Catalog } from "../../model/instance-type.js";
import { repairUnready } from "../adapter.js";
import { Cached } from "../cached.js";
import { allPages } from "../calls.js";
import type { Cloud, Instance, InstanceNotice, LaunchRequest, LaunchResult, NodeClass } from "../cloud.js";
import { assertNotOfAnotherCluster, ForeignInstanceError } from "../foreign-instance.js";
import { thatOffering } from "../launch.js";
import { resolveAll } from "../node-class-conditions.js";
import type { CloudConnection } from "../provider.js";
import { OWNER, PROVIDER_PREFIX, type SimApi, type SimInstance } from "./api.js";

const SOLD_OUT_MS = 3 * MINUTE;
/** As in Karpenter's KWOK provider. */
const REPAIR_MINUTES = 10;

export function simCloud(api: SimApi, { clock, log }: Pick<CloudConnection, "clock" | "log">): Cloud {
  const description = new Cached({ clock, log, name: "the simulated cloud", maxAgeMs: 10 * SECOND }, () =>
    api.describe(),
  );
  const catalogs = new DerivedByName<Cached<Catalog>>();
  return {
    nodeClassKind: KWOK_NODE_CLASS_KIND,
    collectAfterMs: 30 * SECOND,
    conditionRules: repairUnready(REPAIR_MINUTES),

    resolve(nodeClass) {
      const validate = async (): Promise<Record<string, never>> => {
        registrationDelayOf(nodeClass);
        return {};
      };
      return resolveAll(nodeClass, { ValidationSucceeded: validate }, () => false);
    },

    release: async ({ metadata }) => catalogs.forget(metadata.name),

    async catalog({ metadata: { name } }) {
      const { revision } = await description.get();
      const load = async (): Promise<Catalog> => ({ types: await api.instanceTypes(name), currency: "USD", notes: [] });
      return catalogs.get(name, [revision], () => new Cached({ clock, log, name, maxAgeMs: Infinity }, load)).get();
    },

    launch: (request) => launch(api, request),

    async list() {
      const all = await allPages(async (from) => {
        const { instances, next } = await api.list(from);
        return [instances, next];
      });
      return all.filter(isOurs).map(toInstance);
    },

    async terminate(providerId, clusterUid) {
      const instance =
        providerId.startsWith(PROVIDER_PREFIX) && (await api.get(providerId.slice(PROVIDER_PREFIX.length))).instance;
      if (instance === undefined) return "gone";
      if (!instance || !isOurs(instance))
        throw new ForeignInstanceError(`${providerId} is not an instance of this cluster`);
      assertNotOfAnotherCluster(instance, clusterUid);
      if (instance.state === "running") await api.terminate(instance.id);
      return "gone";
    },

    async drift({ imageId }) {
      return imageId && imageId !== (await description.get()).imageId ? "ImageDrift" : undefined;
    },

    poll: api.interruptions && ((handle, signal) => deliverInterruptions(api, handle, signal)),
  };
}

function isOurs(instance: SimInstance): boolean {
  return instance.owner === OWNER;
}

async function launch(api: SimApi, request: LaunchRequest): Promise<LaunchResult> {
  const { claim, clusterUid, pool, choices, labels, taints } = request;
  const bootMs = registrationDelayOf(request.nodeClass);
  const token = request.attempt?.token ?? claim.uid;
  await request.record({ token });
  const names = { owner: OWNER, clusterUid, pool, claim: claim.name, nodeClass: request.nodeClass.metadata.name };
  const receipt = await api.launch({ token, ...names, choices, labels, taints, bootMs });
  const reason = "InsufficientCapacity";
  const shortages = receipt.soldOut.map((each) => ({ ...thatOffering(each), forMs: SOLD_OUT_MS, reason }));
  return { instance: receipt.instance && toInstance(receipt.instance), shortages };
}

async function deliverInterruptions(
  api: SimApi,
  handle: (notice: InstanceNotice) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  for (const instanceId of (await api.interruptions?.(signal)) ?? []) {
    const message = "The cloud will reclaim the instance in two minutes";
    await handle({ instanceId, action: "drain", reason: "SpotInterrupted", message, soldOutForMs: SOLD_OUT_MS });
    await api.acknowledge?.(instanceId);
  }
}

function registrationDelayOf(nodeClass: NodeClass): number | undefined {
  const delay = parseObject(kwokNodeClassSchema, nodeClass, KWOK_NODE_CLASS_KIND.kind).spec?.nodeRegistrationDelay;
  return delay === undefined ? undefined : parseDuration(delay);
}

function toInstance(instance: SimInstance): Instance {
  const { providerId, pool, nodeClaim, token, instanceType, zone, capacityType, launchedAt, imageId } = instance;
  const state = instance.state === "running" ? "running" : "terminating";
  const tags = { pool, claim: nodeClaim, token, clusterUid: instance.clusterUid };
  return { providerId, ...tags, instanceType, zone, capacityType, state, launchedAt, imageId };
}
