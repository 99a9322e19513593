/** What a CapacityBuffer's references and counts come to. */
import { requested } from "../../api/object.js";
import { readPodTemplate } from "../../api/pod/template.js";
import type { CapacityBuffer } from "../../api/schema/capacity-buffer.js";
import { BUFFER_KIND, LEAST_PRIORITY } from "../../decide/disruption/headroom.js";
import { hasStatus, type Kind, type KubeApi, type KubeObject } from "../../kube/api.js";
import { DEPLOYMENT, JOB, POD_TEMPLATE, REPLICA_SET, STATEFUL_SET } from "../../kube/kinds.js";
import { InputError, messageOf } from "../../model/errors.js";
import type { Pod, PodShape } from "../../model/pod.js";
import { amountOf } from "../../model/resources.js";
import type { ConditionEdit } from "../set-conditions.js";
import type { Cluster } from "../state/cluster.js";

interface ResolveBufferDeps {
  readonly kube: KubeApi;
  readonly cluster: Cluster;
}

const STRATEGY = "buffer.x-k8s.io/active-capacity";
const MAX_PODS = 10_000;
const SCALABLE: readonly Kind[] = [DEPLOYMENT, REPLICA_SET, STATEFUL_SET, JOB];

export interface ResolvedBuffer {
  readonly pods: readonly Pod[];
  readonly verdict: Omit<ConditionEdit, "type">;
  readonly status: Readonly<Record<string, unknown>>;
}

/** A PodTemplate, or a workload. */
interface Referent extends KubeObject {
  readonly template?: unknown;
  readonly spec?: { readonly template?: unknown; readonly replicas?: number; readonly parallelism?: number };
}

/** It rejects only where another try may succeed, and then the buffer stays as it was. */
export async function resolveBuffer(
  { kube, cluster }: ResolveBufferDeps,
  { metadata, spec }: CapacityBuffer,
): Promise<ResolvedBuffer> {
  const { name, namespace = "default" } = metadata;
  const { podTemplateRef, provisioningStrategy = STRATEGY } = spec;
  try {
    if (provisioningStrategy !== STRATEGY) throw new InputError(`the only provisioningStrategy is ${STRATEGY}`);
    const [kind, referentName] = referenceOf(spec);
    const referent = await kube.get<Referent>(kind, { namespace, name: referentName });
    if (!referent)
      return refused(
        podTemplateRef ? "PodTemplateNotFound" : "ScalableRefNotFound",
        `There is no ${kind.kind} ${referentName}`,
      );
    const template = readPodTemplate(referent.template ?? referent.spec?.template, namespace, cluster.admission);
    const replicas = countOf(spec, template, referent);
    if (replicas > MAX_PODS) throw new InputError(`it asks for ${replicas} pods, and the most is ${MAX_PODS}`);
    const shape = { ...template, priority: LEAST_PRIORITY };
    const owner = { kind: BUFFER_KIND, name };
    return {
      pods: Array.from({ length: replicas }, (_, index) => ({
        id: `${namespace}/${name}:${index}`,
        shape,
        volumes: [],
        owner,
      })),
      verdict: { status: "True", reason: "Resolved" },
      status: {
        replicas,
        provisioningStrategy,
        podTemplateRef,
        podTemplateGeneration: podTemplateRef && referent.metadata.generation,
      },
    };
  } catch (error) {
    if (error instanceof InputError || hasStatus(error, 403)) return refused("ResolutionFailed", messageOf(error));
    throw error;
  }
}

function referenceOf({ podTemplateRef, scalableRef }: CapacityBuffer["spec"]): [Kind, string] {
  if (podTemplateRef) return [POD_TEMPLATE, podTemplateRef.name];
  if (!scalableRef) throw new InputError("it needs a podTemplateRef or a scalableRef");
  const { apiGroup, kind, name } = scalableRef;
  const known = SCALABLE.find((each) => each.kind === kind && (!apiGroup || apiGroup === each.group));
  if (!known)
    throw new InputError(`scalableRef is a ${kind}; it must be one of ${SCALABLE.map((each) => each.kind).join(", ")}`);
  return [known, name];
}

/** The least that `replicas`, `percentage` and `limits` allow. */
function countOf(
  { replicas, percentage, scalableRef, limits = {} }: CapacityBuffer["spec"],
  { requests }: PodShape,
  { spec }: Referent,
): number {
  const size = spec?.replicas ?? spec?.parallelism ?? 1;
  const share = scalableRef && percentage !== undefined ? Math.ceil((size * percentage) / 100) : Infinity;
  const parsed = requested.safeParse(limits);
  if (!parsed.success) throw new InputError("limits must be quantities that are not negative");
  const within = Object.entries(parsed.data)
    .filter(([name]) => amountOf(requests, name) > 0)
    .map(([name, limit]) => Math.floor(limit / amountOf(requests, name)));
  const count = Math.min(replicas ?? Infinity, percentage ? Math.max(share, 1) : share, ...within);
  if (count === Infinity)
    throw new InputError("it needs replicas, a percentage, or a limit on something that its pods request");
  return count;
}

function refused(reason: string, message: string): ResolvedBuffer {
  return { pods: [], verdict: { status: "False", reason, message }, status: { replicas: 0 } };
}
