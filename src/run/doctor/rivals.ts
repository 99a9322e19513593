import type { KubeObject } from "../../kube/api.js";
import { keyOf } from "../../kube/key.js";
import { DEPLOYMENT } from "../../kube/kinds.js";
import { listAll } from "../../kube/list.js";
import { BESIDE_LEASE, karpenterLeaseOf, type LeaseHolder, leaders, leaseOf } from "../leases.js";
import type { CheckResult, DoctorDeps } from "./check.js";

const RIVAL_IMAGE = /karpenter.*controller|cluster-autoscaler/;

interface AutoscalerDeployment extends KubeObject {
  readonly spec: { readonly template: { readonly spec: { readonly containers: readonly { image?: string }[] } } };
  readonly status?: { readonly readyReplicas?: number };
}

export async function checkRivals({ kube, clock, settings }: DoctorDeps): Promise<CheckResult[]> {
  const own = settings.disableLeaderElection ? undefined : keyOf(leaseOf(settings));
  const holds = await leaders(kube, clock.now());
  const leaseless = (await listAll<AutoscalerDeployment>(kube, DEPLOYMENT)).filter(
    ({ metadata, spec, status }) =>
      status?.readyReplicas &&
      spec.template.spec.containers.some(({ image = "" }) => RIVAL_IMAGE.test(image)) &&
      !holds.some(({ holder }) => holder.includes(`${metadata.name}-`)),
  );
  return [
    ...holds.map((hold) => judgeBeside(hold, settings) ?? judge(hold, own)),
    ...leaseless.map(
      ({ metadata }): CheckResult => ({
        level: "warning",
        object: `Deployment ${keyOf(metadata)}`,
        message: "looks like an autoscaler that runs with no Lease; stop it first, or both may act at once",
      }),
    ),
  ];
}

/** The Leases that may be held at the same time as ours. */
function judgeBeside({ lease, holder, by }: LeaseHolder, settings: DoctorDeps["settings"]): CheckResult | undefined {
  const note = (message: string): CheckResult => ({
    level: "note",
    object: `Lease ${keyOf(lease)}`,
    message: `is held by ${by} (${holder}); ${message}`,
  });
  const karpenters = karpenterLeaseOf(settings);
  if (settings.besideKarpenter && keyOf(lease) === keyOf(karpenters))
    return note(
      by === "Karpenter" ? "it keeps the pools that aren't handed over" : "a new controller waits until it stops",
    );
  const isBeside = lease.name === BESIDE_LEASE && lease.namespace === karpenters.namespace;
  return isBeside && !settings.besideKarpenter
    ? note("it stops when a new controller takes Karpenter's place")
    : undefined;
}

function judge({ lease, holder, by }: LeaseHolder, own: string | undefined): CheckResult {
  const object = `Lease ${keyOf(lease)}`;
  const held = `is held by ${by} (${holder})`;
  if (keyOf(lease) === own) return { level: "note", object, message: `${held}; a new controller waits until it stops` };
  if (by === "Cluster Autoscaler" || lease.name === "cluster-autoscaler")
    return { level: "warning", object, message: `${held}, which may buy nodes for the same pods` };
  const cure = `set --leader-election-namespace=${lease.namespace}, or both will act at once`;
  return { level: "error", object, message: `${held}, but Dovetail would take ${own ?? "no Lease"}; ${cure}` };
}
