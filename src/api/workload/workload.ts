import * as z from "zod";
import type { Labels } from "../../model/labels.js";
import type { Owner } from "../../model/pod.js";
import { address, conditions, count, list, type ObjectAddress, ownerReferences, readObject, text } from "../object.js";
import { controllerOf } from "../pod/record.js";
import { type PodTemplate, podTemplate } from "../pod/template.js";
import { claimSpec, type VolumeClaimSpec } from "../storage/records.js";

const workload = z.object({
  metadata: address.extend({ ownerReferences }),
  spec: z.object({
    template: podTemplate,
    replicas: count.default(1),
    parallelism: count.default(1),
    completions: count.optional(),
    suspend: z.boolean().optional(),
    ordinals: z.object({ start: count.default(0) }).prefault({}),
    volumeClaimTemplates: list(z.object({ metadata: z.object({ name: text }), spec: claimSpec.prefault({}) })),
  }),
  status: z.object({ succeeded: count.default(0), conditions }).prefault({}),
});

/** A Deployment, ReplicaSet, ReplicationController, StatefulSet or Job. */
export interface WorkloadRecord {
  readonly kind: string;
  readonly metadata: ObjectAddress;
  readonly owner?: Owner;
  /** How many pods it wants now. */
  readonly replicas: number;
  readonly template: PodTemplate;
  readonly firstOrdinal: number;
  readonly claimTemplates: readonly { readonly metadata: { readonly name: string }; readonly spec: VolumeClaimSpec }[];
}

export function readWorkload(raw: unknown, kind: string): WorkloadRecord {
  const object = readObject(workload, raw, kind);
  const { ownerReferences, ...metadata } = object.metadata;
  const { template, replicas, ordinals, volumeClaimTemplates } = object.spec;
  const labels =
    kind === "Job" ? { ...jobLabels(metadata.name), ...template.metadata.labels } : template.metadata.labels;
  const wanted = kind === "Job" ? activePods(object) : replicas;
  return {
    kind,
    metadata,
    owner: controllerOf(ownerReferences),
    replicas: metadata.deletionTimestamp ? 0 : wanted,
    template: { ...template, metadata: { ...template.metadata, labels } },
    firstOrdinal: ordinals.start,
    claimTemplates: volumeClaimTemplates,
  };
}

function jobLabels(name: string): Labels {
  return { "batch.kubernetes.io/job-name": name, "job-name": name };
}

function activePods({ spec, status }: z.output<typeof workload>): number {
  const ended = status.conditions.some(
    ({ type, status }) => ["Complete", "Failed"].includes(type) && status === "True",
  );
  if (ended || spec.suspend) return 0;
  // With no count of completions, the first success ends the Job.
  if (spec.completions === undefined) return status.succeeded > 0 ? 0 : spec.parallelism;
  return Math.max(Math.min(spec.parallelism, spec.completions - status.succeeded), 0);
}
