import * as z from "zod";
import { column, nodeClassCrd, wide } from "../../api/schema/crd.js";
import { filledText, flag, header, int32, int64, text, textMap, timestamp } from "../../api/schema/fields.js";
import type { CustomKind } from "../../api/schema/kinds.js";
import { kubeletFields, kubeletRules } from "../../api/schema/kubelet.js";
import { nodeClassLabel } from "../../api/schema/names.js";
import { exactlyOne, has } from "../../api/schema/predicate.js";
import type { ReservedLabels } from "../../api/schema/reserved-labels.js";
import { rule } from "../../api/schema/rule.js";
import {
  ownershipTagRules,
  resourceId,
  securityGroupTerms,
  selectorTerms,
  standsAlone,
} from "../../api/schema/selector-terms.js";
import { nodeClassConditions, resolvedImage, resolvedSecurityGroups } from "../../api/schema/status.js";
import { amiFamily, amiFamilyRules, amiSelectorTerms, selectorTags } from "./ami-schema.js";
import { blockDeviceMappings, networkInterfaces } from "./device-schema.js";

export { type AmiFamily, amiFamilyOf } from "./ami-schema.js";

export const EC2_NODE_CLASS_KIND: CustomKind = {
  group: "karpenter.k8s.aws",
  version: "v1",
  kind: "EC2NodeClass",
  plural: "ec2nodeclasses",
  namespaced: false,
};

/** Labels that say where an instance is launched, and not what type it is. */
const PLACEMENT_LABELS = [
  "instance-tenancy",
  ...["id", "type", "interruptible"].map((name) => `capacity-reservation-${name}`),
  ...["id", "partition"].map((name) => `placement-group-${name}`),
];

export const RESERVED_LABELS: ReservedLabels = {
  domains: {
    [EC2_NODE_CLASS_KIND.group]: [
      "ec2nodeclass",
      "nitro-sandbox",
      ...["category", "family", "generation", "size", "hypervisor"].map((name) => `instance-${name}`),
      ...["cpu", "cpu-manufacturer", "cpu-sustained-clock-speed-mhz", "memory"].map((name) => `instance-${name}`),
      ...["ebs-bandwidth", "network-bandwidth", "local-nvme"].map((name) => `instance-${name}`),
      ...["encryption-in-transit-supported", "capability-flex"].map((name) => `instance-${name}`),
      ...["name", "manufacturer", "count", "memory"].map((name) => `instance-gpu-${name}`),
      ...["name", "manufacturer", "count"].map((name) => `instance-accelerator-${name}`),
      ...PLACEMENT_LABELS,
    ],
  },
  closedToOverlays: PLACEMENT_LABELS.map((name) => `${EC2_NODE_CLASS_KIND.group}/${name}`),
};

const toggle = z.enum(["enabled", "disabled"]);
const reservationId = text.regex(/^cr-[0-9a-z]+$/, "must be an id that starts with cr-");
const accountId = text.regex(/^\d{12}$/, "must be an account's 12 digits");
const instanceMatchCriteria = z.enum(["open", "targeted"]);

/** The CRD takes any kubelet setting, and the controller checks those that it has to understand. */
const kubelet = kubeletFields
  .extend({ maxPods: z.union([int32(0), filledText], "must be a whole number or a CEL expression").optional() })
  .loose()
  .check(...kubeletRules)
  .meta({ "x-kubernetes-preserve-unknown-fields": true });

const metadataOptions = z.object({
  httpEndpoint: toggle.default("enabled"),
  httpProtocolIPv6: toggle.default("disabled"),
  httpPutResponseHopLimit: int64.min(1).max(64).default(1),
  httpTokens: z.enum(["required", "optional"]).default("required"),
});

const spec = z
  .object({
    subnetSelectorTerms: selectorTerms(
      z.object({ tags: selectorTags, id: resourceId("subnet") }).partial(),
      "tags",
      "id",
    )
      .check(standsAlone("id", "tags"))
      .describe("The subnets to launch in. A subnet needs to match one term."),
    securityGroupSelectorTerms: securityGroupTerms(selectorTags),
    capacityReservationSelectorTerms: selectorTerms(
      z.object({ tags: selectorTags, id: reservationId, ownerID: accountId, instanceMatchCriteria }).partial(),
      "tags",
      "id",
      "instanceMatchCriteria",
    )
      .check(standsAlone("id", "tags", "ownerID", "instanceMatchCriteria"))
      .optional()
      .describe("The capacity reservations that may be used."),
    placementGroupSelector: z
      .object({ name: filledText, id: text.regex(/^pg-[0-9a-z]+$/, "must be an id that starts with pg-") })
      .partial()
      .check(rule("needs either name or id, and not both", exactlyOne("name", "id")))
      .optional(),
    associatePublicIPAddress: flag.optional(),
    ipPrefixCount: int32(0).optional().describe("How many IPv4 prefixes the primary interface starts with."),
    amiSelectorTerms: amiSelectorTerms.describe("The images to boot. The newest that suits an instance type is used."),
    amiFamily: amiFamily.optional().describe("Decides the form of the user data and the default disks."),
    userData: text.optional().describe("Merged with the settings that join the node to the cluster."),
    role: filledText.optional().describe("The nodes' IAM role. An instance profile is made for it."),
    instanceProfile: filledText.optional().describe("An instance profile that exists already, in place of role."),
    tags: textMap.check(...ownershipTagRules("eks:eks-cluster-name", nodeClassLabel(EC2_NODE_CLASS_KIND))).optional(),
    kubelet: kubelet.optional().describe("Fields of the kubelet's configuration."),
    blockDeviceMappings: blockDeviceMappings.optional(),
    instanceStorePolicy: z
      .enum(["RAID0"])
      .optional()
      .describe("RAID0 makes the local disks the node's ephemeral storage."),
    networkInterfaces: networkInterfaces.optional(),
    detailedMonitoring: flag.optional(),
    metadataOptions: metadataOptions.prefault(metadataOptions.parse({})),
    connectionTracking: z
      .object({ tcpEstablishedTimeout: int32(60, 432000), udpStreamTimeout: int32(60, 180), udpTimeout: int32(30, 60) })
      .partial()
      .check(rule("needs at least one timeout", has("tcpEstablishedTimeout", "udpStreamTimeout", "udpTimeout")))
      .optional()
      .describe("Idle timeouts, in seconds."),
    context: text.optional().describe("Passed to CreateFleet as it is."),
    cpuOptions: z.object({ nestedVirtualization: toggle.optional() }).optional(),
  })
  .check(
    rule("needs either role or instanceProfile, and not both", exactlyOne("role", "instanceProfile")),
    ...amiFamilyRules,
  );

const status = z.object({
  subnets: z.array(z.object({ id: text, zone: text, zoneID: text.optional() })).optional(),
  securityGroups: resolvedSecurityGroups.optional(),
  amis: z.array(resolvedImage.extend({ name: text.optional(), deprecated: flag.optional() })).optional(),
  instanceProfile: text.optional(),
  capacityReservations: z
    .array(
      z.object({
        id: reservationId,
        availabilityZone: text,
        instanceType: text,
        instanceMatchCriteria,
        ownerID: accountId,
        endTime: timestamp.optional(),
        interruptible: flag.optional(),
        reservationType: z.enum(["default", "capacity-block"]).default("default"),
        state: z.enum(["active", "expiring"]).default("active"),
      }),
    )
    .optional(),
  conditions: nodeClassConditions,
});

export const ec2NodeClassSchema = z.object({ ...header, spec, status: status.optional() });

export type Ec2NodeClass = z.output<typeof ec2NodeClassSchema>;
export type Ec2NodeClassSpec = z.output<typeof spec>;
export type Ec2NodeClassStatus = z.output<typeof status>;

export function ec2NodeClassCrd(): object {
  return nodeClassCrd(EC2_NODE_CLASS_KIND, ec2NodeClassSchema, {
    description: "How nodes are launched on EC2.",
    shortNames: ["ec2nc", "ec2ncs"],
    columns: [wide(column("Role", ".spec.role"))],
  });
}
