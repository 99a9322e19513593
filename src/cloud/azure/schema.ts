import * as z from "zod";
import { column, nodeClassCrd, wide } from "../../api/schema/crd.js";
import { flag, goDuration, header, int32, int64, text, textMap } from "../../api/schema/fields.js";
import type { CustomKind } from "../../api/schema/kinds.js";
import { imageGcRule, imageGcThresholds } from "../../api/schema/kubelet.js";
import { allOf, anyOf, at, has, implies, is, matches, not, size } from "../../api/schema/predicate.js";
import type { ReservedLabels } from "../../api/schema/reserved-labels.js";
import { keyRule, rule, valueRule } from "../../api/schema/rule.js";
import { nodeClassConditions, resolvedImage } from "../../api/schema/status.js";
import { byteSize, linuxOsConfig } from "./linux-schema.js";
import { localDns } from "./local-dns-schema.js";

export const AKS_NODE_CLASS_KIND: CustomKind = {
  group: "karpenter.azure.com",
  version: "v1beta1",
  kind: "AKSNodeClass",
  plural: "aksnodeclasses",
  namespaced: false,
};

export const RESERVED_LABELS: ReservedLabels = {
  domains: {
    [AKS_NODE_CLASS_KIND.group]: [
      "aksnodeclass",
      "placement-scope",
      ...["name", "family", "series", "version", "cpu", "memory", "networking-accelerated"].map(
        (name) => `sku-${name}`,
      ),
      ...["premium-capable", "ephemeralos-maxsize", "ultra-ssd"].map((name) => `sku-storage-${name}`),
      ...["name", "manufacturer", "count"].map((name) => `sku-gpu-${name}`),
    ],
    "kubernetes.azure.com": [
      "cluster",
      "mode",
      "scalesetpriority",
      "priority",
      "os-sku",
      "fips_enabled",
      "sku-cpu",
      "sku-memory",
      "ebpf-dataplane",
      "ebpf-host-routing",
      "network-policy",
      "hostedvm",
    ],
  },
  keys: ["agentpool", "storageprofile", "storagetier", "accelerator"],
};

const SUBNET_ID = String.raw`^/subscriptions/[^/]+/resourceGroups/[\w().-]{0,89}[\w()-]/providers/Microsoft\.Network/virtualNetworks/[^/]+/subnets/[^/]+$`;

const kubelet = z
  .object({
    cpuManagerPolicy: z.enum(["none", "static"]).default("none"),
    cpuCFSQuota: flag.default(true),
    cpuCFSQuotaPeriod: goDuration.default("100ms"),
    ...imageGcThresholds,
    topologyManagerPolicy: z.enum(["none", "best-effort", "restricted", "single-numa-node"]).default("none"),
    allowedUnsafeSysctls: z.array(text).optional(),
    containerLogMaxSize: byteSize.default("50Mi"),
    containerLogMaxFiles: int32(2).default(5),
    podPidsLimit: int64.optional(),
    failSwapOn: flag.optional(),
  })
  .check(imageGcRule);

const tags = textMap.check(
  keyRule("a tag's key can have at most 512 characters", size("<=", 512)),
  keyRule("a tag's key can't hold any of < > % & ? \\", not(matches(/[<>%&?\\]/))),
  valueRule("a tag's value can have at most 256 characters", size("<=", 256)),
);

const fips = at("fipsMode", is("FIPS"));
const trustedLaunch = at("security", at("trustedLaunch", anyOf(at("vtpm", is(true)), at("secureBoot", is(true)))));

const spec = z
  .object({
    vnetSubnetID: text
      .regex(new RegExp(SUBNET_ID, "i"), "must be a subnet's resource id")
      .meta({ pattern: `(?i)${SUBNET_ID}`, description: "The subnet to launch in. By default, the cluster's." })
      .optional(),
    osDiskSizeGB: int32(30, 2048).default(128),
    imageFamily: z.enum(["Ubuntu", "Ubuntu2204", "Ubuntu2404", "AzureLinux"]).default("Ubuntu"),
    fipsMode: z.enum(["FIPS", "Disabled"]).optional(),
    tags: tags.optional().describe("Tags for the nodes' resources. A change replaces no node."),
    kubelet: kubelet.optional(),
    maxPods: int32(10, 250).optional().describe("By default it follows from the network plugin."),
    security: z
      .object({ encryptionAtHost: flag, trustedLaunch: z.object({ vtpm: flag, secureBoot: flag }).partial() })
      .partial()
      .optional(),
    localDNS: localDns.optional().describe("A DNS cache on each node."),
    gpu: z
      .object({ mode: z.enum(["Driver", "None"]).default("Driver") })
      .optional()
      .describe("Whether GPU drivers are installed."),
    artifactStreaming: z.object({ enabled: flag.optional() }).optional(),
    linuxOSConfig: linuxOsConfig.optional(),
  })
  .check(
    rule("Ubuntu2404 has no FIPS image", implies(fips, not(at("imageFamily", is("Ubuntu2404"))))),
    rule(
      "FIPS on Ubuntu2204 needs security.trustedLaunch",
      implies(allOf(fips, at("imageFamily", is("Ubuntu2204"))), trustedLaunch),
    ),
    rule(
      "FIPS on AzureLinux can't have security.trustedLaunch",
      implies(allOf(fips, at("imageFamily", is("AzureLinux"))), not(trustedLaunch)),
    ),
    rule(
      "linuxOSConfig.swapFileSize needs kubelet.failSwapOn to be false",
      implies(at("linuxOSConfig", has("swapFileSize")), at("kubelet", at("failSwapOn", is(false)))),
    ),
  );

const status = z.object({
  images: z.array(resolvedImage).optional(),
  kubernetesVersion: text.optional(),
  localDNSState: z.enum(["Enabled", "Disabled"]).optional(),
  conditions: nodeClassConditions,
});

// Every field is optional, so a file may leave out the spec. The CRD doesn't fill it in.
export const aksNodeClassSchema = z.object({
  ...header,
  spec: spec.prefault({}).meta({ default: undefined }),
  status: status.optional(),
});

export type AksNodeClass = z.output<typeof aksNodeClassSchema>;
export type AksNodeClassSpec = z.output<typeof spec>;
export type AksNodeClassStatus = z.output<typeof status>;

export function aksNodeClassCrd(): object {
  return nodeClassCrd(AKS_NODE_CLASS_KIND, aksNodeClassSchema, {
    description: "How nodes are launched on Azure.",
    shortNames: ["aksnc", "aksncs"],
    deprecatedVersion: "v1alpha2",
    columns: [wide(column("ImageFamily", ".spec.imageFamily"))],
  });
}
