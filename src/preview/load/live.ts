/** Reads a running cluster. It only lists and gets. */

import { type Inventory, inNamespace } from "../../api/inventory.js";
import type { RawObject } from "../../api/list.js";
import { nodeClassRefOf } from "../../api/pool/manifest.js";
import { kindOf } from "../../api/schema/definition.js";
import { NODE_CLAIM_KIND, NODE_OVERLAY_KIND, NODE_POOL_KIND } from "../../api/schema/kinds.js";
import { keyOf } from "../../api/workload/replicas.js";
import { readWorkload } from "../../api/workload/workload.js";
import { cloudOfKind, loadProvider } from "../../cloud/registry.js";
import { hasStatus, isOutage, type Kind, type KubeApi, type KubeObject } from "../../kube/api.js";
import { connect } from "../../kube/http/connect.js";
import type { Selection } from "../../kube/http/kubeconfig.js";
import * as kinds from "../../kube/kinds.js";
import { InputError, messageOf, naming } from "../../model/errors.js";
import { belongsToNode, ownerKeyOf } from "../../model/pod.js";
import { ADMISSION, DEVICES, POD_GROUPS, STORAGE_CAPACITY, TEMPLATED, WATCHED } from "../../run/permissions.js";

type ApiReader = Pick<KubeApi, "list" | "get">;

const SOURCE = "the cluster";

/** A cluster's pods are the truth, so its workloads are not listed. */
const BUILT_IN: readonly Kind[] = [...WATCHED, ...ADMISSION];
const WORKLOADS: readonly Kind[] = [kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.REPLICA_SET];

/** Adds the cluster's objects, and then those of `readFiles`, as if they were applied to it. */
export async function readLive(
  inventory: Inventory,
  selection: Selection,
  readFiles: (visit: (object: RawObject, source: string) => void) => Promise<void>,
): Promise<void> {
  const { api, namespace, close } = await connect(selection);
  try {
    await readCluster(api, inventory);
    const workloads: [Kind, RawObject, string][] = [];
    const note = pendingNote(inventory);
    await readFiles((given, source) => {
      if (note) inventory.notes.add(note);
      const object = inNamespace(given, namespace);
      inventory.add(object, source);
      const kind = WORKLOADS.find(
        (each) => each.kind === object.kind && kinds.apiVersionOf(each) === object.apiVersion,
      );
      if (kind && object.metadata?.name) workloads.push([kind, object, source]);
    });
    for (const [kind, object, source] of workloads) {
      const running = await api.get(kind, (object as RawObject & KubeObject).metadata).catch((error) => {
        throw asInputError(error);
      });
      if (running) inventory.revise(running, object, source);
    }
  } finally {
    await close();
  }
}

/** Adds the cluster's objects. */
export async function readCluster(api: ApiReader, inventory: Inventory): Promise<void> {
  const custom = [NODE_POOL_KIND, NODE_CLAIM_KIND, NODE_OVERLAY_KIND];
  await list(api, inventory, [...BUILT_IN, ...custom]);
  await list(api, inventory, await nodeClassKinds(inventory));
  await list(api, inventory, STORAGE_CAPACITY, "storage capacity is not checked");
  await list(api, inventory, DEVICES, "pods with ResourceClaims have no place");
  await list(api, inventory, POD_GROUPS, "all the pods of a PodGroup are taken to be needed");
  await readOwners(api, inventory);
}

/** A refusal is the user's to mend, but an outage is not, and has an exit status of its own. */
function asInputError(error: unknown): unknown {
  return isOutage(error) ? error : new InputError(messageOf(error));
}

/** What the files add to the bill is less than the plan's price by what these pods need. */
function pendingNote(inventory: Inventory): string | undefined {
  const pending = inventory
    .all("Pod")
    .flatMap((record) => ("pod" in record && !record.finished && !record.gated ? record.pod : []))
    .filter((pod) => !pod.nodeName && pod.deletedAt === undefined && !belongsToNode(pod));
  return (
    pending[0] &&
    `The cluster's own pending pods (${pending.length}), such as ${pending[0].id}, are planned with those of the files.`
  );
}

/** Gets the controllers of the pods that may have been resized, whose templates say what their successors ask for. */
async function readOwners(api: ApiReader, inventory: Inventory): Promise<void> {
  const resized = inventory.all("Pod").flatMap((record) => ("pod" in record && record.pod.resized ? record.pod : []));
  for (const { owner, shape } of new Map(resized.map((pod) => [ownerKeyOf(pod), pod])).values()) {
    const kind = TEMPLATED.find((each) => each.kind === owner?.kind);
    if (!kind || !owner) continue;
    const raw = await api.get(kind, { namespace: shape.namespace, name: owner.name }).catch((error) => {
      if (!hasStatus(error, 403)) throw asInputError(error);
      inventory.notes.add(`The role may not get ${kind.plural}, so a resized pod is taken to restart at its new size.`);
    });
    const workload = raw && naming(SOURCE, () => readWorkload(raw, kind.kind));
    if (workload) inventory.owners.set(keyOf(workload), workload);
  }
}

/**
 * Every denial is named at once, so that a role needs mending only once. With `loss`, the kinds can be done without,
 * and a denial is only a note.
 */
async function list(api: ApiReader, inventory: Inventory, wanted: readonly Kind[], loss?: string): Promise<void> {
  const denials: string[] = [];
  for (const kind of wanted) {
    try {
      for await (const { items } of api.list<RawObject & KubeObject>(kind)) {
        for (const item of items) naming(SOURCE, () => inventory.add(item, SOURCE));
      }
    } catch (error) {
      const isNotInstalled = hasStatus(error, 404) && !BUILT_IN.includes(kind);
      if (hasStatus(error, 403) && loss) inventory.notes.add(`The role may not list ${kind.plural}, so ${loss}.`);
      else if (hasStatus(error, 403)) denials.push(messageOf(error));
      else if (!isNotInstalled) throw asInputError(error);
    }
  }
  if (denials.length > 0) throw new InputError(denials.join("\n"));
}

/** Those that the NodePools refer to. */
async function nodeClassKinds(inventory: Inventory): Promise<Kind[]> {
  const clouds = inventory.all("NodePool").flatMap(({ raw }) => cloudOfKind(String(nodeClassRefOf(raw).kind)) ?? []);
  const providers = await Promise.all([...new Set(clouds)].map(loadProvider));
  return providers.map((provider) => kindOf(provider.crd()));
}
