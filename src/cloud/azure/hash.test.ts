import { describe, expect, test } from "vitest";
import { aksSpecHash, stampAksNodeClass } from "./hash.js";

const HASH = "karpenter.azure.com/aksnodeclass-hash";

const published = {
  vnetSubnetID: "subnet-id",
  osDiskSizeGB: 30,
  imageFamily: "Ubuntu2204",
  maxPods: 100,
  kubelet: {
    cpuManagerPolicy: "static",
    cpuCFSQuota: true,
    cpuCFSQuotaPeriod: "100ms",
    imageGCHighThresholdPercent: 85,
    imageGCLowThresholdPercent: 80,
    topologyManagerPolicy: "none",
    allowedUnsafeSysctls: ["net.core.somaxconn"],
    containerLogMaxSize: "10Mi",
    containerLogMaxFiles: 10,
  },
};

describe("an AKSNodeClass's hash", () => {
  test.each([
    [{}, 4108492229247269128n],
    [{ tags: { team: "a" } }, 4108492229247269128n],
    [{ localDNS: { vnetDNSOverrides: [{ zone: "example.com", cacheDuration: "1h" }] } }, 11008649797056761238n],
  ])("is Karpenter's published one with %o", (fields, hash) => {
    expect(aksSpecHash({ ...published, ...fields })).toBe(hash);
  });

  test("is what Go's hashstructure gives for the other fields", () => {
    const spec = {
      fipsMode: "Disabled",
      security: { encryptionAtHost: false, trustedLaunch: { vtpm: true, secureBoot: false } },
      gpu: { mode: "None" },
      artifactStreaming: {},
      kubelet: { cpuCFSQuotaPeriod: "0s", podPidsLimit: -1, failSwapOn: false },
      linuxOSConfig: {
        swapFileSize: "1Gi",
        transparentHugePageEnabled: "never",
        sysctls: {
          vmSwappiness: 0,
          netIPv4TCPKeepaliveIntvl: 10,
          netIPv4TCPTwReuse: true,
          netIPv4IPLocalPortRange: "1024 65535",
        },
      },
    };
    expect(stampAksNodeClass({ metadata: { name: "default" }, spec })).toEqual({
      annotations: { [HASH]: "5109688555505844689", [`${HASH}-version`]: "v3" },
    });
  });
});
