import { parseDuration, SECOND } from "../../../model/duration.js";
import { MIB, parseQuantity } from "../../../model/quantity.js";
import type { Blueprint } from "../blueprint.js";
import type { AksNodeClassSpec } from "../schema.js";

const MAX_INT32 = 2 ** 31 - 1;

export function kubeletConfig({ kubelet }: AksNodeClassSpec): object | undefined {
  if (!kubelet) return undefined;
  const { podPidsLimit } = kubelet;
  return {
    cpuManagerPolicy: kubelet.cpuManagerPolicy,
    cpuCfsQuota: kubelet.cpuCFSQuota,
    cpuCfsQuotaPeriod: parseDuration(kubelet.cpuCFSQuotaPeriod) ? kubelet.cpuCFSQuotaPeriod : undefined,
    imageGcHighThreshold: kubelet.imageGCHighThresholdPercent,
    imageGcLowThreshold: kubelet.imageGCLowThresholdPercent,
    topologyManagerPolicy: kubelet.topologyManagerPolicy,
    allowedUnsafeSysctls: kubelet.allowedUnsafeSysctls,
    containerLogMaxSizeMB: mebibytes(kubelet.containerLogMaxSize),
    containerLogMaxFiles: kubelet.containerLogMaxFiles,
    podMaxPids: podPidsLimit && Math.max(Math.min(podPidsLimit, MAX_INT32), -1),
    failSwapOn: kubelet.failSwapOn,
  };
}

export function linuxProfile({ linuxOSConfig }: AksNodeClassSpec): object | undefined {
  if (!linuxOSConfig) return undefined;
  const { swapFileSize, sysctls, ...hugePages } = linuxOSConfig;
  return {
    linuxOSConfig: {
      ...hugePages,
      swapFileSizeMB: swapFileSize && mebibytes(swapFileSize),
      sysctls: sysctls && Object.fromEntries(Object.entries(sysctls).map(([name, value]) => [sysctlName(name), value])),
    },
  };
}

/** Left out while local DNS is off, since the first version of the API lacks the field. */
export function localDnsProfile({ spec: { localDNS }, localDns }: Blueprint): object | undefined {
  if (!localDNS || !localDns) return undefined;
  const seconds = (duration: string): number => Math.floor((parseDuration(duration) ?? 0) / SECOND);
  const byZone = (overrides: typeof localDNS.vnetDNSOverrides): object =>
    Object.fromEntries(
      overrides.map(({ zone, cacheDuration, serveStaleDuration, ...rest }) => [
        zone,
        {
          ...rest,
          cacheDurationInSeconds: seconds(cacheDuration),
          serveStaleDurationInSeconds: seconds(serveStaleDuration),
        },
      ]),
    );
  return {
    mode: "Required",
    vnetDNSOverrides: byZone(localDNS.vnetDNSOverrides),
    kubeDNSOverrides: byZone(localDNS.kubeDNSOverrides),
  };
}

/** AKS spells acronyms as words, and one name with a small k. */
function sysctlName(name: string): string {
  return name
    .replace("IPv4", "Ipv4")
    .replace("TCP", "Tcp")
    .replace("IP", "Ip")
    .replace("KeepaliveIntvl", "keepaliveIntvl");
}

/** The schema allows `K`, which is no Kubernetes suffix. */
function mebibytes(size: string): number {
  return Math.min(Math.max(Math.round((parseQuantity("memory", size.replace(/K$/, "k")) ?? 0) / MIB), 1), MAX_INT32);
}
