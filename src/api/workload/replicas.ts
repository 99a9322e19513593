import { labelOf } from "../../model/labels.js";
import type { Pod } from "../../model/pod.js";
import { idOf, namespaceOf } from "../object.js";
import type { Admission } from "../pod/admission.js";
import type { PodRecord } from "../pod/record.js";
import { templateShape } from "../pod/template.js";
import { claimsOf, inlineVolumesOf, localVolumesOf } from "../storage/pod-volumes.js";
import type { Mounting } from "../storage/resolve.js";
import type { WorkloadRecord } from "./workload.js";

export function keyOf({ kind, metadata }: WorkloadRecord): string {
  return `${kind} ${idOf(metadata)}`;
}

/** The workloads that stand for their pods: none of those is among `pods`, and no other workload makes them. */
export function withoutPods<W extends WorkloadRecord>(workloads: readonly W[], pods: readonly PodRecord[]): W[] {
  const ownerKeyOf = ({ owner, metadata }: WorkloadRecord): string =>
    `${owner?.kind} ${namespaceOf(metadata)}/${owner?.name}`;
  const served = new Set(pods.filter(({ finished }) => !finished).flatMap(({ pod }) => ownerKeys(pod)));
  for (const workload of workloads) if (served.has(keyOf(workload))) served.add(ownerKeyOf(workload));
  const present = new Set(workloads.map(keyOf));
  return workloads.filter((workload) => !served.has(keyOf(workload)) && !present.has(ownerKeyOf(workload)));
}

/** A pod's name or its ReplicaSet's gives away a StatefulSet or a Deployment, where no reference leads to it. */
export function ownerKeys({ id, owner, shape }: Pod): string[] {
  if (!owner) return /-\d+$/.test(id) ? [`StatefulSet ${id.replace(/-\d+$/, "")}`] : [];
  const keys = [`${owner.kind} ${shape.namespace}/${owner.name}`];
  const suffix = `-${labelOf(shape.labels, "pod-template-hash")}`;
  if (owner.kind === "ReplicaSet" && owner.name.endsWith(suffix)) {
    keys.push(`Deployment ${shape.namespace}/${owner.name.slice(0, -suffix.length)}`);
  }
  return keys;
}

/** The pods that a workload would make. They are numbered from 0, past any id in `taken`, to which theirs are added. */
export function replicasOf(workload: WorkloadRecord, admission: Admission, taken: Set<string>): Mounting[] {
  const { kind, metadata, template, claimTemplates } = workload;
  const { spec } = template;
  if (workload.replicas === 0 || spec.schedulingGates.length > 0) return [];
  const shape = templateShape(template, namespaceOf(metadata), admission);
  const [volumes, localVolumes] = [inlineVolumesOf(spec), localVolumesOf(spec)];
  const [nodeName, owner] = [spec.nodeName || undefined, { kind, name: metadata.name }];
  const { annotations } = template.metadata;
  // A claim template replaces the pod's volume of the same name.
  const own = {
    ...spec,
    volumes: spec.volumes.filter(({ name }) => !claimTemplates.some(({ metadata }) => metadata.name === name)),
  };
  const replicas: Mounting[] = [];
  for (let index = 0; replicas.length < workload.replicas; index++) {
    const id = `${idOf(metadata)}-${index}`;
    if (taken.has(id)) continue;
    taken.add(id);
    const name = `${metadata.name}-${workload.firstOrdinal + replicas.length}`;
    const templated = claimTemplates.map((claim) => ({ name: `${claim.metadata.name}-${name}`, template: claim.spec }));
    const pod = { id, shape, volumes, nodeName, owner, annotations, localVolumes };
    replicas.push({ pod, claims: [...claimsOf(own, name), ...templated] });
  }
  return replicas;
}
