import * as z from "zod";
import { HOSTNAME, REGION, ZONE } from "../../model/labels.js";
import type { Volume } from "../../model/pod.js";
import { parseQuantity } from "../../model/quantity.js";
import type { Selector, SelectorTerms } from "../../model/requirement.js";
import type { Resources } from "../../model/resources.js";
import {
  address,
  count,
  labelMap,
  labelText,
  list,
  type ObjectAddress,
  offered,
  ownerReferences,
  readObject,
  text,
  time,
} from "../object.js";
import { labelSelector, nodeTerms, toSelector, toTerms, withStableKeys, withStableLabels } from "../selector.js";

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
export type VolumeClaimSpec = z.output<typeof claimSpec>;

const anyAnnotations = z.record(text, z.unknown()).default({});

const volumeClaim = z.object({
  metadata: address.extend({ annotations: anyAnnotations }),
  spec: claimSpec.prefault({}),
  status: z.object({ phase: text.optional() }).optional(),
});

export interface VolumeClaimRecord extends VolumeClaimSpec {
  readonly metadata: ObjectAddress;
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
  metadata: address.extend({ labels: labelMap.default({}), annotations: anyAnnotations, ownerReferences }),
  spec: diskSources.extend({
    csi: z.object({ driver: text }).optional(),
    nodeAffinity: z.object({ required: nodeTerms.optional() }).optional(),
    storageClassName: text.default(""),
    capacity: offered.optional(),
    claimRef: z.object({ namespace: text.optional(), name: text.default("") }).optional(),
  }),
});

export interface VolumeRecord {
  readonly metadata: ObjectAddress;
  readonly driver?: string;
  /** Absent for any node. */
  readonly topology?: SelectorTerms;
  /** The hostname of the one node that can reach it. */
  readonly host?: string;
  /** An agent made it, and no person. */
  readonly isPublished: boolean;
  readonly storageClassName: string;
  readonly bytes: number;
  readonly claimRef?: ObjectAddress;
}

/** Stands for a CSI driver, so that a node's local volumes of one class are counted as its attachments are. */
export function localDriver(storageClassName: string): string {
  return `the local class ${storageClassName}`;
}

export function readVolume(raw: unknown): VolumeRecord {
  const { metadata: given, spec } = readObject(volume, raw, "PersistentVolume");
  const { labels, annotations, ownerReferences: owners, ...metadata } = given;
  // Before node affinity, a volume's zones were a label, with `__` between them.
  const labelled = [ZONE, REGION].flatMap((key) => {
    const value = withStableLabels(labels)[key];
    return value ? [{ key, operator: "In" as const, values: value.split("__") }] : [];
  });
  const topology = toTerms(spec.nodeAffinity?.required) ?? (labelled.length > 0 ? [labelled] : undefined);
  const hosts = topology?.flatMap(
    (term): readonly (string | undefined)[] =>
      term.find((it) => it.key === HOSTNAME && it.operator === "In")?.values ?? [undefined],
  );
  const host = hosts?.length === 1 ? hosts[0] : undefined;
  return {
    metadata,
    driver: spec.csi?.driver ?? inTreeVolume(spec)?.driver ?? (host && localDriver(spec.storageClassName)),
    topology,
    host,
    isPublished: "pv.kubernetes.io/provisioned-by" in annotations || owners.some(({ kind }) => kind === "Node"),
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
  readonly metadata: ObjectAddress & { readonly creationTimestamp: string };
  /** Absent for a class of volumes that are made by hand. */
  readonly driver?: string;
  readonly isDefault: boolean;
  readonly waitsForPod: boolean;
  /** Absent for any node. */
  readonly topology?: SelectorTerms;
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
  readonly metadata: ObjectAddress;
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

const csiDriver = z.object({
  metadata: address,
  spec: z.object({ storageCapacity: z.boolean().default(false) }).prefault({}),
});

export function readCsiDriver(raw: unknown): z.output<typeof csiDriver> {
  return readObject(csiDriver, raw, "CSIDriver");
}

const bytes = z
  .union([text, z.number()])
  .transform((quantity) => parseQuantity("storage", quantity, "down"))
  .pipe(z.number("must be a quantity, such as 100Gi"));

const storageCapacity = z.object({
  metadata: address,
  storageClassName: text,
  nodeTopology: labelSelector.optional(),
  capacity: bytes.optional(),
  maximumVolumeSize: bytes.optional(),
});

export interface CapacityRecord {
  readonly metadata: ObjectAddress;
  readonly storageClassName: string;
  /** The nodes that can reach it. */
  readonly topology: Selector;
  /** The size of the largest volume that can still be made. */
  readonly bytes: number;
}

export function readStorageCapacity(raw: unknown): CapacityRecord {
  const { metadata, storageClassName, nodeTopology, maximumVolumeSize, capacity } = readObject(
    storageCapacity,
    raw,
    "CSIStorageCapacity",
  );
  const topology = withStableKeys(toSelector(nodeTopology));
  return { metadata, storageClassName, topology, bytes: maximumVolumeSize ?? capacity ?? 0 };
}
