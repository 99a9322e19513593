import * as z from "zod";
import { nodeClassCrd } from "../../api/schema/crd.js";
import { boundedMap, flag, header, int32, text, textMap, volumeSize } from "../../api/schema/fields.js";
import type { CustomKind } from "../../api/schema/kinds.js";
import { kubeletFields, kubeletRules } from "../../api/schema/kubelet.js";
import { nodeClassLabel } from "../../api/schema/names.js";
import { at, has, implies, is, not } from "../../api/schema/predicate.js";
import type { ReservedLabels } from "../../api/schema/reserved-labels.js";
import { rule } from "../../api/schema/rule.js";
import {
  namedTags,
  ownershipTagRules,
  resourceId,
  securityGroupTerms,
  selectorTerms,
  soleAlias,
  standsAlone,
} from "../../api/schema/selector-terms.js";
import { nodeClassConditions, resolvedImage, resolvedSecurityGroups } from "../../api/schema/status.js";

export const ECS_NODE_CLASS_KIND: CustomKind = {
  group: "karpenter.k8s.alibabacloud",
  version: "v1alpha1",
  kind: "ECSNodeClass",
  plural: "ecsnodeclasses",
  namespaced: false,
};

export const RESERVED_LABELS: ReservedLabels = {
  domains: {
    [ECS_NODE_CLASS_KIND.group]: [
      "ecsnodeclass",
      ...["category", "family", "generation", "size", "cpu", "cpu-model", "memory"].map((name) => `instance-${name}`),
      ...["name", "manufacturer", "count", "memory"].map((name) => `instance-gpu-${name}`),
    ],
  },
};

const selectorTags = boundedMap(text, 20).check(namedTags);

const imageTerm = z
  .object({ alias: z.enum(["AlibabaCloudLinux3", "ContainerOS"]), id: text })
  .partial()
  .check(rule("alias can't share a term with id", implies(has("alias"), not(has("id")))));

export const DISK_CATEGORIES = [
  "cloud",
  "cloud_efficiency",
  "cloud_ssd",
  "cloud_essd",
  "cloud_auto",
  "cloud_essd_entry",
];

const systemDisk = z.object({
  categories: z.array(text).default(DISK_CATEGORIES).describe("The kinds of disk that may be used."),
  volumeSize: volumeSize.optional(),
  size: int32(20).optional().describe("In GiB."),
  performanceLevel: z.enum(["PL0", "PL1", "PL2", "PL3"]).default("PL0"),
});

const spec = z
  .object({
    vSwitchSelectorTerms: selectorTerms(z.object({ tags: selectorTags, id: resourceId("vsw") }).partial(), "tags", "id")
      .check(standsAlone("id", "tags"))
      .describe("The vSwitches to launch in. A vSwitch needs to match one term."),
    vSwitchSelectionPolicy: z.enum(["balanced", "cheapest"]).default("cheapest"),
    securityGroupSelectorTerms: securityGroupTerms(selectorTags),
    imageSelectorTerms: selectorTerms(imageTerm, "alias", "id").check(soleAlias).describe("The images to boot."),
    kubeletConfiguration: kubeletFields.check(...kubeletRules).optional(),
    systemDisk: systemDisk.optional(),
    dataDisks: z.array(z.object({ volumeSize: volumeSize.default("20Gi"), device: text.optional() })).optional(),
    dataDiskCategories: z.array(text).optional(),
    formatDataDisk: flag.default(false).describe("Whether a data disk is formatted for the container runtime."),
    tags: textMap.check(...ownershipTagRules("ecs:ecs-cluster-name", nodeClassLabel(ECS_NODE_CLASS_KIND))).optional(),
    resourceGroupId: resourceId("rg").optional(),
    userData: text.optional().describe("Merged with the script that joins the node to the cluster."),
    password: text
      .regex(/^[!-_a-~]{8,30}$/, "must be 8 to 30 printable ASCII characters, with no space or backtick")
      .optional(),
    keyPairName: text
      .regex(
        /^[A-Za-z][\w.:-]{1,127}$/,
        "must be 2 to 128 letters, digits, '.', '_', ':' and '-', and start with a letter",
      )
      .optional(),
    passwordInherit: flag.default(false).describe("Whether to keep the image's password."),
  })
  .check(
    rule(
      "can't have a password when passwordInherit is true",
      implies(at("passwordInherit", is(true)), not(has("password"))),
    ),
  );

const status = z.object({
  vSwitches: z.array(z.object({ id: text, zoneID: text })).optional(),
  securityGroups: resolvedSecurityGroups.optional(),
  images: z.array(resolvedImage.extend({ name: text.optional() })).optional(),
  conditions: nodeClassConditions,
});

export const ecsNodeClassSchema = z.object({ ...header, spec, status: status.optional() });

export type EcsNodeClass = z.output<typeof ecsNodeClassSchema>;
export type EcsNodeClassSpec = z.output<typeof spec>;
export type EcsNodeClassStatus = z.output<typeof status>;

export function ecsNodeClassCrd(): object {
  return nodeClassCrd(ECS_NODE_CLASS_KIND, ecsNodeClassSchema, {
    description: "How nodes are launched on Alibaba Cloud ECS.",
    shortNames: ["ecsnc", "ecsncs"],
  });
}
