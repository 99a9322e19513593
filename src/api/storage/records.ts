import * as z from "zod";
import { REGION, ZONE } from "../../model/labels.js";
import type { Volume } from "../../model/pod.js";
import type { Terms } from "../../model/requirement.js";
import type { Resources } from "../../model/resources.js";
import { type Address, address, count, labelMap, labelText, list, offered, readObject, text, time } from "../object.js";
import { nodeTerms, toTerms, withStableKeys, withStableLabels } from "../selector.js";

const EBS = "ebs.csi.aws.com";
const AZURE_DISK = "disk.csi.azure.com";

/** The CSI drivers that have taken over the in-tree provisioners. */
const MIGRATED: ReadonlyMap<string, string> = new Map([
  ["kubernetes.io/aws-ebs", EBS],
  ["kubernetes.io/azure-disk", AZURE_DISK],
  ["kubernetes.io/azure-file", "file.csi.azure.com"],
]);

/** In-tree volumes, of a pod or a PersistentVolume, that count against their CSI driver's limit. */
export const diskSources = z.object({
  awsElasticBlockStore: z.object({ volumeID: text }).optional(),
  azureDisk: z.object({ diskURI: text }).optional(),
});

export function inTreeVolume({ awsElasticBlockStore, azureDisk }: z.output<typeof diskSources>): Volume | undefined {
  if (awsElasticBlockStore) return { driver: EBS, id: awsElasticBlockStore.volumeID };
  return azureDisk && { driver: AZURE_DISK, id: azureDisk.diskURI };
}

export const claimSpec = z.object({
  storageClassName: text.optional(),
  volumeName: text.optional(),
  accessModes: list(text),
  resources: z.object({ requests: offered.optional() }).optional(),
});
export type ClaimSpec = z.output<typeof claimSpec>;

const anyAnnotations = z.record(text, z.unknown()).default({});

const volumeClaim = z.object({
  metadata: address.extend({ annotations: anyAnnotations }),
  spec: claimSpec.prefault({}),
  status: z.object({ phase: text.optional() }).optional(),
});

export interface VolumeClaimRecord extends ClaimSpec {
  readonly metadata: Address;
  /** Absent from a manifest, which no provisioner has seen yet. */
  readonly phase?: string;
}

export function readVolumeClaim(raw: unknown): VolumeClaimRecord {
  const { metadata: given, spec, status } = readObject(volumeClaim, raw, "PersistentVolumeClaim");
  const { annotations, ...metadata } = given;
  const annotated = annotations["volume.beta.kubernetes.io/storage-class"];
  const storageClassName = typeof annotated === "string" ? annotated : spec.storageClassName;
  return { metadata, ...spec, storageClassName, phase: status?.phase };
}

const volume = z.object({
  metadata: address.extend({ labels: labelMap.default({}) }),
  spec: diskSources.extend({
    csi: z.object({ driver: text }).optional(),
    nodeAffinity: z.object({ required: nodeTerms.optional() }).optional(),
    storageClassName: text.default(""),
    capacity: offered.optional(),
    claimRef: z.object({ namespace: text.optional(), name: text.default("") }).optional(),
  }),
});

export interface VolumeRecord {
  readonly metadata: Address;
  readonly driver?: string;
  /** Absent for any node. */
  readonly topology?: Terms;
  readonly storageClassName: string;
  readonly bytes: number;
  readonly claimRef?: Address;
}

export function readVolume(raw: unknown): VolumeRecord {
  const { metadata: given, spec } = readObject(volume, raw, "PersistentVolume");
  const { labels, ...metadata } = given;
  // Before node affinity, a volume's zones were a label, with `__` between them.
  const labelled = [ZONE, REGION].flatMap((key) => {
    const value = withStableLabels(labels)[key];
    return value ? [{ key, operator: "In" as const, values: value.split("__") }] : [];
  });
  return {
    metadata,
    driver: spec.csi?.driver ?? inTreeVolume(spec)?.driver,
    topology: toTerms(spec.nodeAffinity?.required) ?? (labelled.length > 0 ? [labelled] : undefined),
    storageClassName: spec.storageClassName,
    bytes: spec.capacity?.storage ?? 0,
    claimRef: spec.claimRef,
  };
}

const storageClass = z.object({
  metadata: address.extend({ annotations: anyAnnotations, creationTimestamp: time.default("") }),
  provisioner: text.min(1),
  volumeBindingMode: z.enum(["Immediate", "WaitForFirstConsumer"]).default("Immediate"),
  allowedTopologies: list(z.object({ matchLabelExpressions: list(z.object({ key: text, values: list(labelText) })) })),
});

export interface StorageClassRecord {
  readonly metadata: Address & { readonly creationTimestamp: string };
  /** Absent for a class of volumes that are made by hand. */
  readonly driver?: string;
  readonly isDefault: boolean;
  readonly waitsForPod: boolean;
  /** Absent for any node. */
  readonly topology?: Terms;
}

export function readStorageClass(raw: unknown): StorageClassRecord {
  const {
    metadata: given,
    provisioner,
    volumeBindingMode,
    allowedTopologies,
  } = readObject(storageClass, raw, "StorageClass");
  const { annotations, ...metadata } = given;
  const topology = allowedTopologies.map(({ matchLabelExpressions }) =>
    withStableKeys(matchLabelExpressions.map((expression) => ({ ...expression, operator: "In" }))),
  );
  return {
    metadata,
    driver: provisioner === "kubernetes.io/no-provisioner" ? undefined : (MIGRATED.get(provisioner) ?? provisioner),
    isDefault: ["storageclass.kubernetes.io", "storageclass.beta.kubernetes.io"].some(
      (domain) => String(annotations[`${domain}/is-default-class`]) === "true",
    ),
    waitsForPod: volumeBindingMode === "WaitForFirstConsumer",
    topology: topology.length > 0 ? topology : undefined,
  };
}

const csiNode = z.object({
  metadata: address,
  spec: z
    .object({ drivers: list(z.object({ name: text, allocatable: z.object({ count: count.optional() }).optional() })) })
    .prefault({}),
});

interface CsiNodeRecord {
  readonly metadata: Address;
  /** Attach limits by driver. */
  readonly limits: Resources;
}

export function readCsiNode(raw: unknown): CsiNodeRecord {
  const { metadata, spec } = readObject(csiNode, raw, "CSINode");
  const limits = spec.drivers.flatMap(({ name, allocatable }) =>
    allocatable?.count === undefined ? [] : [[name, allocatable.count]],
  );
  return { metadata, limits: Object.fromEntries(limits) };
}
