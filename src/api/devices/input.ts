/** The devices of a preview's input. It is loaded only for an input that has any, since CEL takes a while to start. */
import { groupBy } from "../../model/group-by.js";
import type { Node } from "../../model/node.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Inventory, Unread } from "../inventory.js";
import { idOf } from "../object.js";
import {
  type Read,
  readClaimTemplate,
  readDeviceClass,
  readDraConfig,
  readResourceClaim,
  readSlice,
} from "./records.js";
import { DeviceView, type Lister, namedClaimsOf, poolsOfClaim } from "./view.js";

/** Gives the pods their claims and the nodes their devices, and predicts those of new nodes. */
export function withDevices(snapshot: Snapshot, inventory: Inventory): Snapshot {
  const resourceClaims = storeOf(inventory.all("ResourceClaim"), readResourceClaim, true);
  const claimsIn = indexOf([...resourceClaims.values()], poolsOfClaim);
  const view = new DeviceView({
    deviceClasses: storeOf(inventory.all("DeviceClass"), readDeviceClass),
    draConfigs: storeOf(inventory.all("DRAConfig"), readDraConfig),
    resourceSlices: storeOf(inventory.all("ResourceSlice"), readSlice),
    claimTemplates: storeOf(inventory.all("ResourceClaimTemplate"), readClaimTemplate, true),
    ...{ resourceClaims, claimsIn, usersOf: indexOf(snapshot.pods, namedClaimsOf) },
  });
  for (const fault of view.faults()) inventory.notes.add(`Passed over ${fault}.`);
  // An input with no ResourceSlice at all may simply not have listed them.
  const hasSlices = inventory.all("ResourceSlice").length > 0;
  const isNew = ({ phase }: Node): boolean => phase === "starting";
  // What a node lacks shows only against a first prediction.
  view.templates(snapshot.pools, [], () => false);
  const deviceTemplates = view.templates(snapshot.pools, snapshot.nodes, (node) => hasSlices && !isNew(node));
  const nodes = snapshot.nodes.map((node) => view.node(node, isNew(node)));
  return { ...snapshot, nodes, pods: snapshot.pods.map((pod) => view.pod(pod)), deviceTemplates };
}

function storeOf<T extends Read<unknown>>(
  all: readonly Unread[],
  read: (raw: unknown) => T,
  namespaced = false,
): Lister<T> {
  const records = new Map(
    all.map(({ raw }) => read(raw)).map((it) => [namespaced ? idOf(it.metadata) : it.metadata.name, it]),
  );
  return { revision: 0, get: (key) => records.get(key), values: () => records.values() };
}

function indexOf<T>(items: readonly T[], keysOf: (item: T) => readonly string[]): (key: string) => T[] {
  const index = groupBy(
    items.flatMap((item) => keysOf(item).map((key) => ({ key, item }))),
    ({ key }) => key,
  );
  const lists = new Map([...index].map(([key, entries]) => [key, entries.map(({ item }) => item)]));
  return (key) => lists.get(key) ?? [];
}
