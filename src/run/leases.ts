/** The Leases by which autoscalers keep out of one another's way. */
import type { Address, KubeApi } from "../kube/api.js";
import { LEASE } from "../kube/kinds.js";
import type { Lease } from "../kube/lease.js";
import { listAll } from "../kube/list.js";
import { SECOND } from "../model/duration.js";
import { DEFAULT_SETTINGS, type RunSettings } from "./settings.js";

/** Begins the holder's name in each Lease that Dovetail holds. */
export const HOLDER_PREFIX = "dovetail_";
/** The Lease of a controller that runs beside Karpenter. */
export const BESIDE_LEASE = "dovetail-beside-karpenter";
const CLUSTER_AUTOSCALER = "cluster-autoscaler";
/** The holder's clock may be behind ours. */
const SKEW_MS = 15 * SECOND;

export interface LeaseHolder {
  readonly lease: Address;
  readonly holder: string;
  readonly by: "Dovetail" | "Karpenter" | "Cluster Autoscaler";
}

export function leaseOf(settings: RunSettings): Required<Address> {
  const lease = karpenterLeaseOf(settings);
  return settings.besideKarpenter ? { ...lease, name: BESIDE_LEASE } : lease;
}

export function karpenterLeaseOf({
  leaderElectionName: name,
  leaderElectionNamespace,
}: RunSettings): Required<Address> {
  return { name, namespace: leaderElectionNamespace || "kube-system" };
}

/** Whether a Dovetail holds Karpenter's Lease, and so serves every pool. */
export async function isTakenOver(kube: KubeApi, settings: RunSettings, now: number): Promise<boolean> {
  const lease = await kube.get<Lease>(LEASE, karpenterLeaseOf(settings));
  return lease !== undefined && leaderOf(lease, now)?.by === "Dovetail";
}

/** Outside a pod, a context's namespace is the user's own choice and says nothing of where Karpenter runs. */
export function withLeaseNamespace(settings: RunSettings, { namespace }: { namespace: string }): RunSettings {
  const podNamespace = process.env.KUBERNETES_SERVICE_HOST ? namespace : "";
  return { ...settings, leaderElectionNamespace: settings.leaderElectionNamespace || podNamespace };
}

/** The autoscalers that are leading now, in any namespace. */
export async function leaders(kube: KubeApi, now: number): Promise<LeaseHolder[]> {
  return (await listAll<Lease>(kube, LEASE)).flatMap((lease) => leaderOf(lease, now) ?? []);
}

function leaderOf({ metadata: { name, namespace }, spec = {} }: Lease, now: number): LeaseHolder | undefined {
  const { holderIdentity: holder, renewTime = "", leaseDurationSeconds = 0 } = spec;
  if (!holder || !(Date.parse(renewTime) + leaseDurationSeconds * SECOND + SKEW_MS > now)) return undefined;
  const by = programOf(name, holder);
  return by && { lease: { name, namespace }, holder, by };
}

function programOf(lease: string, holder: string): LeaseHolder["by"] | undefined {
  if (holder.startsWith(HOLDER_PREFIX)) return "Dovetail";
  if (lease === DEFAULT_SETTINGS.leaderElectionName) return "Karpenter";
  return lease === CLUSTER_AUTOSCALER ? "Cluster Autoscaler" : undefined;
}
