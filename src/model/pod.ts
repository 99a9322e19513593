import { DAEMON_POD } from "./annotations.js";
import type { DeviceClaims } from "./device.js";
import { HOSTNAME, type Labels } from "./labels.js";
import { memo } from "./memo.js";
import { matches, matchesAny, type Selector, type SelectorTerms } from "./requirement.js";
import type { Resources } from "./resources.js";
import { blockingTaint, type Taint, type Toleration } from "./taint.js";

export interface HostPort {
  /** `0.0.0.0` for every address. */
  readonly ip: string;
  readonly protocol: string;
  readonly port: number;
}

/** A pod affinity or anti-affinity term. Its `matchLabelKeys` and `mismatchLabelKeys` are already in the selector. */
export interface AffinityTerm {
  readonly topologyKey: string;
  readonly selector: Selector;
  /** Holds the pod's own namespace where the term names none and has no namespace selector. */
  readonly namespaces: readonly string[];
  readonly namespaceSelector?: Selector;
}

/** The pods that a term selects, wherever they are. */
export type PodQuery = Omit<AffinityTerm, "topologyKey">;

/** A topology spread constraint. It counts pods of its own namespace; `matchLabelKeys` are in the selector. */
export interface Spread {
  readonly topologyKey: string;
  readonly selector: Selector;
  readonly maxSkew: number;
  readonly minDomains: number;
  readonly honorsNodeAffinity: boolean;
  readonly honorsTaints: boolean;
}

export interface Weighted<T> {
  readonly weight: number;
  readonly term: T;
}

/** Rules that are met where they can be, and never leave a pod pending. */
export interface Preferences {
  readonly nodeAffinity: readonly Weighted<Selector>[];
  readonly affinity: readonly Weighted<AffinityTerm>[];
  readonly antiAffinity: readonly Weighted<AffinityTerm>[];
  readonly spreads: readonly Spread[];
}

/**
 * What the scheduler sees of a pod, after admission. Replicas share one object, so that work can be keyed on its
 * identity; two objects may still be equal.
 */
export interface PodShape {
  readonly namespace: string;
  readonly labels: Labels;
  readonly priority: number;
  /** With `pods: 1`. */
  readonly requests: Resources;
  readonly nodeSelector: Selector;
  /** Absent for any node. A `matchFields` on the node's name has the key `metadata.name`. */
  readonly nodeAffinity?: SelectorTerms;
  readonly tolerations: readonly Toleration[];
  readonly hostPorts: readonly HostPort[];
  readonly affinity: readonly AffinityTerm[];
  readonly antiAffinity: readonly AffinityTerm[];
  readonly spreads: readonly Spread[];
  readonly preferences: Preferences;
  /** Where each of its volumes can be. All must hold; unlike node affinity they don't narrow a spread's domains. */
  readonly volumeTopology: readonly SelectorTerms[];
  /** The ResourceClaims that its spec names, or the templates that they are made from. The next two follow from them. */
  readonly resourceClaims?: readonly ResourceClaimUse[];
  /** The claims that need devices of its node. For a running pod, those of the pod that would replace it. */
  readonly deviceClaims?: DeviceClaims;
  /** Its claims that have their devices already, and the nodes that can reach those. */
  readonly allocatedClaims?: readonly { readonly claim: string; readonly terms: SelectorTerms }[];
  /** Why no plan can place it, whatever the nodes, such as a claim that is missing. */
  readonly unplaceable?: string;
}

/** An entry of a pod's `spec.resourceClaims`. */
export interface ResourceClaimUse {
  readonly name: string;
  readonly resourceClaimName?: string;
  readonly resourceClaimTemplateName?: string;
}

/** A volume that counts against a CSI driver's attach limit. Pods that share one have the same id. */
export interface Volume {
  readonly driver: string;
  readonly id: string;
}

/** The most replicas of one workload that may share a node, and a zone. Infinity is no limit. */
export interface SpreadLimits {
  readonly perNode: number;
  readonly perZone: number;
}

export interface Owner {
  readonly kind: string;
  readonly name: string;
}

/** A pod that is pending or holds room on a node. Finished and gated pods are not in the model. */
export interface Pod {
  /** `namespace/name`. */
  readonly id: string;
  readonly shape: PodShape;
  readonly volumes: readonly Volume[];
  /** Absent while it is pending. */
  readonly nodeName?: string;
  /** Its controller. A static pod's has the kind `Node`. */
  readonly owner?: Owner;
  /** When it is due to be gone. Until then it holds its room, but no spread counts it. */
  readonly deletedAt?: number;
  readonly createdAt?: number;
  readonly startedAt?: number;
  readonly ready?: boolean;
  /** Since when it has been ready, if it is. */
  readonly readyAt?: number;
  /** Only those that bear on disruption: `karpenter.sh/`, `dovetail.sh/`, Cluster Autoscaler's, the deletion cost. */
  readonly annotations?: Labels;
  /** The names of its `hostPath` and disk-backed `emptyDir` volumes. */
  readonly localVolumes?: readonly string[];
  /** Its spec has been edited since it was made, as by a resize in place, so its controller's next pod may differ. */
  readonly resized?: boolean;
  /** What the pod that replaces it will ask for, where that is more than it does. */
  readonly nextRequests?: Resources;
  /** Its priority is under the cutoff, so it gets no node and keeps none. */
  readonly expendable?: boolean;
  /** The name of a group whose pending pods are placed all or none, such as `ProvisioningRequest ml/train`. */
  readonly group?: string;
  /** Set if its group is a gang, which is of no use in part. With `minMember`, so many of its pods are enough. */
  readonly gang?: { readonly minMember?: number };
  /** The ResourceClaims that were made for it, by the name of their entry. That for its extended resources has none. */
  readonly generatedClaims?: Labels;
  /** The node whose `deviceAllocations` have its devices already. */
  readonly allocatedOn?: string;
  /** For a pod that is being moved: the spread to keep, in place of the default one. See `ReplicaSpread.keep`. */
  readonly spreadLimits?: SpreadLimits;
}

/** A static pod that each node of a pool runs is one too. */
export interface DaemonSet {
  /** `namespace/name`. */
  readonly id: string;
  /** With the tolerations that the DaemonSet controller adds. */
  readonly shape: PodShape;
  /** That of its template, which its up-to-date pods carry as a label. */
  readonly generation?: string;
}

/** The key under which node affinity finds a node's name. */
export const NODE_NAME_FIELD = "metadata.name";

/** Whether the pod's node selector and required node affinity accept these labels. */
export function wantsNode(shape: PodShape, labels: Labels): boolean {
  return matches(shape.nodeSelector, labels) && (!shape.nodeAffinity || matchesAny(shape.nodeAffinity, labels));
}

/** The DaemonSets that put a pod on such a node. */
export function daemonSetsOn(daemonSets: readonly DaemonSet[], labels: Labels, taints: readonly Taint[]): DaemonSet[] {
  return daemonSets.filter(({ shape }) => wantsNode(shape, labels) && !blockingTaint(shape.tolerations, taints));
}

/** The claims of those of a node's pods that have no devices there yet. */
export function claimsToAllocate(pods: Iterable<Pod>, nodeName: string): DeviceClaims[] {
  return [...pods].flatMap(({ shape, allocatedOn }) =>
    shape.deviceClaims && allocatedOn !== nodeName ? [shape.deviceClaims] : [],
  );
}

/** DaemonSet and static pods live and die with their node. */
export function belongsToNode({ owner, annotations }: Pod): boolean {
  return owner?.kind === "DaemonSet" || owner?.kind === "Node" || annotations?.[DAEMON_POD] === "true";
}

/** A pod that comes with its node, though no DaemonSet makes it. */
export function isStaticPod(pod: Pod): boolean {
  return pod.owner?.kind !== "DaemonSet" && belongsToNode(pod);
}

/** For a pod that belongs to its node, what it shares with its like on other nodes. A mirror pod's name ends in its node's. */
export function daemonIdOf({ id, shape, owner, nodeName }: Pod): string {
  if (owner && owner.kind !== "Node") return `${shape.namespace}/${owner.name}`;
  return nodeName && id.endsWith(`-${nodeName}`) ? id.slice(0, -nodeName.length - 1) : id;
}

/** The node labels that some pod selects or spreads by. Those of volumes are left out, as they may name one node. */
export function selectedKeys(shapes: Iterable<PodShape>): Set<string> {
  const keys = new Set<string>();
  for (const { nodeSelector, nodeAffinity = [], affinity, antiAffinity, spreads } of shapes) {
    for (const { key } of [...nodeSelector, ...nodeAffinity.flat()]) keys.add(key);
    for (const { topologyKey } of [...affinity, ...antiAffinity, ...spreads]) keys.add(topologyKey);
  }
  return keys;
}

/** Replicas share their shape and their owner, so they can share a key, which is then made and hashed only once. */
function sharedKey<Key>(keyOf: (pod: Pod) => Key): (pod: Pod) => Key {
  const last = new WeakMap<PodShape, { readonly owner?: Owner; readonly key: Key }>();
  return (pod) => {
    const known = last.get(pod.shape);
    if (known && known.owner === pod.owner) return known.key;
    const key = keyOf(pod);
    last.set(pod.shape, { owner: pod.owner, key });
    return key;
  };
}

/** Equal for the pods of one controller. */
export const ownerKeyOf = sharedKey(({ shape, owner }): string => `${shape.namespace}/${owner?.kind}/${owner?.name}`);

const nextShapes = new WeakMap<PodShape, Map<string, PodShape>>();

/** The pod as it will be once it has been evicted and made again. */
export function successorOf(pod: Pod): Pod {
  const { shape, nextRequests: requests } = pod;
  if (!requests) return pod;
  const known = memo(nextShapes, shape, () => new Map());
  return {
    ...pod,
    shape: memo(known, JSON.stringify(requests), () => ({ ...shape, requests })),
    nextRequests: undefined,
  };
}

/** The controllers whose pods are replicas of a service. A Deployment owns pods only in a plan for its manifest. */
export const REPLICATED_KINDS = new Set(["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"]);

/** Equal for the replicas of one Deployment or StatefulSet, across rollouts. Undefined for a pod that is no replica. */
export const serviceKeyOf = sharedKey(({ shape: { namespace, labels }, owner }): string | undefined => {
  if (!owner || !REPLICATED_KINDS.has(owner.kind)) return undefined;
  const hash = labels["pod-template-hash"];
  return `${namespace}/${owner.kind}/${hash ? owner.name.replace(`-${hash}`, "") : owner.name}`;
});

/** Whether a term selects a pod, if any selector of namespaces that it has does. */
export function maySelect({ selector, namespaces, namespaceSelector }: PodQuery, shape: PodShape): boolean {
  return matches(selector, shape.labels) && (namespaceSelector !== undefined || namespaces.includes(shape.namespace));
}

/** Whether a rule counts the pods of a zone or the like, and not only those of one node. */
export function reachesBeyondNode({ topologyKey }: { readonly topologyKey: string }): boolean {
  return topologyKey !== HOSTNAME;
}

/** The topology keys by which a pod has to be with its own replicas. They can leave such a domain only all at once. */
export function togetherKeysOf(shape: PodShape): string[] {
  return shape.affinity.filter((term) => maySelect(term, shape)).map(({ topologyKey }) => topologyKey);
}
