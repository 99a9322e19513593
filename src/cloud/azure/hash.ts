import {
  duration,
  nillableDuration,
  optionalBool,
  optionalInt32,
  optionalInt64,
  optionalString,
} from "../../api/hash/go-types.js";
import { type GoType, named, pointer, slice, string, struct } from "../../api/hash/hashstructure.js";
import { stampNodeClass } from "../../api/hash/node-class.js";
import type { HashScheme, Stamp, StoredParent } from "../../api/hash/stamp.js";
import { sysctls } from "./linux-schema.js";
import { aksNodeClassSchema } from "./schema.js";

export const AKS_NODE_CLASS_HASH: HashScheme = {
  annotation: "karpenter.azure.com/aksnodeclass-hash",
  versions: ["v3"],
  released: "v3",
};

const kubelet = struct("KubeletConfiguration", {
  cpuManagerPolicy: named("CPUManagerPolicy", optionalString),
  cpuCFSQuota: named("CPUCFSQuota", optionalBool),
  cpuCFSQuotaPeriod: named("CPUCFSQuotaPeriod", duration),
  imageGCHighThresholdPercent: optionalInt32,
  imageGCLowThresholdPercent: optionalInt32,
  topologyManagerPolicy: optionalString,
  allowedUnsafeSysctls: slice(string),
  containerLogMaxSize: optionalString,
  containerLogMaxFiles: optionalInt32,
  podPidsLimit: optionalInt64,
  failSwapOn: optionalBool,
});

const security = struct("Security", {
  encryptionAtHost: optionalBool,
  trustedLaunch: pointer(struct("TrustedLaunch", { vtpm: named("VTPM", optionalBool), secureBoot: optionalBool })),
});

const dnsOverrides = slice(
  struct("LocalDNSZoneOverride", {
    zone: string,
    queryLogging: string,
    protocol: string,
    forwardDestination: string,
    forwardPolicy: string,
    maxConcurrent: optionalInt32,
    cacheDuration: nillableDuration,
    serveStaleDuration: nillableDuration,
    serveStale: string,
  }),
);

function sysctlType(name: string): GoType {
  if (name === "netIPv4IPLocalPortRange") return optionalString;
  if (name === "netIPv4TCPTwReuse") return optionalBool;
  return name.startsWith("vm") ? named(name.replace("vm", "VM"), optionalInt32) : optionalInt32;
}

const linuxOsConfig = struct("LinuxOSConfiguration", {
  swapFileSize: optionalString,
  sysctls: pointer(
    struct(
      "SysctlConfiguration",
      Object.fromEntries(Object.keys(sysctls.shape).map((name) => [name, sysctlType(name)])),
    ),
  ),
  transparentHugePageDefrag: optionalString,
  transparentHugePageEnabled: optionalString,
});

export const aksSpecHash = struct("AKSNodeClassSpec", {
  vnetSubnetID: named("VNETSubnetID", optionalString),
  osDiskSizeGB: named("OSDiskSizeGB", optionalInt32),
  imageFamily: optionalString,
  fipsMode: named("FIPSMode", optionalString),
  kubelet: pointer(kubelet),
  maxPods: optionalInt32,
  security: pointer(security),
  localDNS: pointer(
    struct("LocalDNS", { mode: string, vnetDNSOverrides: dnsOverrides, kubeDNSOverrides: dnsOverrides }),
  ),
  gpu: named("GPU", pointer(struct("GPU", { mode: optionalString }))),
  artifactStreaming: pointer(struct("ArtifactStreaming", { enabled: optionalBool })),
  linuxOSConfig: pointer(linuxOsConfig),
}).hash;

export function stampAksNodeClass(nodeClass: StoredParent): Stamp {
  return stampNodeClass(AKS_NODE_CLASS_HASH, aksNodeClassSchema, nodeClass, () => aksSpecHash(nodeClass.spec));
}
