import { describe, expect, test } from "vitest";
import { ec2SpecHash, stampEc2NodeClass } from "./hash.js";

const HASH = "karpenter.k8s.aws/ec2nodeclass-hash";
const VERSION = `${HASH}-version`;

const published = {
  role: "role-1",
  userData: "userdata-test-1",
  context: "fake-context",
  tags: { "keyTag-1": "valueTag-1", "keyTag-2": "valueTag-2" },
  detailedMonitoring: false,
  associatePublicIPAddress: false,
  metadataOptions: {
    httpEndpoint: "disabled",
    httpProtocolIPv6: "disabled",
    httpPutResponseHopLimit: 1,
    httpTokens: "optional",
  },
  blockDeviceMappings: [
    {
      deviceName: "map-device-1",
      ebs: {
        deleteOnTermination: false,
        encrypted: false,
        iops: 0,
        kmsKeyID: "fakeKMSKeyID",
        snapshotID: "fakeSnapshot",
        throughput: 0,
        volumeSize: "2G",
        volumeType: "standard",
      },
    },
    { deviceName: "map-device-2" },
  ],
};

function stamp(fields, version?, caBundle = "ca") {
  const spec = {
    role: "node",
    amiSelectorTerms: [{ alias: "al2023@latest" }],
    subnetSelectorTerms: [{ id: "subnet-1" }],
    securityGroupSelectorTerms: [{ id: "sg-1" }],
    ...fields,
  };
  const annotations = version ? { [HASH]: "1", [VERSION]: version } : {};
  return stampEc2NodeClass({ metadata: { name: "default", annotations }, spec }, caBundle);
}

describe("an EC2NodeClass's hash", () => {
  test.each([
    ["v4", {}, 4950366118253097694n],
    ["v5", {}, 2608468723537941485n],
    ["v6", {}, 11148166120438674859n],
    ["v6", { role: undefined, instanceProfile: "test-instance-profile" }, 10323991363677716244n],
  ])("is Karpenter's published one in %s with %o", (version, fields, hash) => {
    expect(ec2SpecHash({ ...published, ...fields }, version, "test-ca-bundle")).toBe(hash);
  });

  test.each([
    [
      "a full kubelet",
      {
        kubelet: {
          clusterDNS: ["10.0.0.10"],
          maxPods: 110,
          podsPerCore: 0,
          systemReserved: {},
          kubeReserved: { cpu: "100m", memory: "1Gi" },
          evictionHard: { "memory.available": "5%" },
          evictionSoft: { "pid.available": "9%" },
          evictionSoftGracePeriod: { "pid.available": "1m30s" },
          evictionMaxPodGracePeriod: 60,
          imageGCHighThresholdPercent: 85,
          imageGCLowThresholdPercent: 80,
          cpuCFSQuota: false,
        },
      },
      "10631313875249879071",
      "17025388708164591795",
    ],
    [
      "empty maps and lists",
      { kubelet: {}, tags: {}, blockDeviceMappings: [] },
      "11208029890925463516",
      "5796476657044553393",
    ],
    [
      "sizes with a shorter spelling",
      {
        blockDeviceMappings: [
          { rootVolume: true, ebs: { volumeSize: "1024Gi" } },
          { ebs: { volumeSize: "2000G", snapshotID: "snap-1", volumeInitializationRate: 100 } },
        ],
      },
      "9974720557870234393",
      "3812377355265809759",
    ],
    [
      "interfaces, placement and processor options",
      {
        networkInterfaces: [
          { networkCardIndex: 0, deviceIndex: 0, interfaceType: "interface" },
          { networkCardIndex: 1, deviceIndex: 1, interfaceType: "efa-only" },
        ],
        placementGroupSelector: { id: "pg-1" },
        instanceStorePolicy: "RAID0",
        connectionTracking: { tcpEstablishedTimeout: 300, udpStreamTimeout: 120, udpTimeout: 45 },
        cpuOptions: { nestedVirtualization: "enabled" },
      },
      "3205044757549706507",
      "10592326992370256717",
    ],
  ])("is what Go's hashstructure gives for %s", (_, fields, v5, v6) => {
    expect(stamp(fields, "v5")).toEqual({ annotations: { [HASH]: v5, [VERSION]: "v5" } });
    expect(stamp(fields, "v6")).toEqual({ annotations: { [HASH]: v6, [VERSION]: "v6" } });
  });

  test("starts on v5, or on v6 if only that can hold its kubelet settings", () => {
    const kubelet = {
      maxPods: "vcpus > 4 && vcpus < 64 ? 110 : 29",
      qosReserved: { b: "1", "10": "2", "9": "3" },
      memoryThrottlingFactor: 0.9,
    };
    expect(stamp({}).annotations[VERSION]).toBe("v5");
    expect(stamp({ kubelet })).toEqual({ annotations: { [HASH]: "13665361411988136383", [VERSION]: "v6" } });
  });

  test("says which kubelet settings an older version leaves out", () => {
    expect(stamp({ kubelet: { maxPods: "vcpus * 8", cpuManagerPolicy: "static" } }, "v5")).toEqual({
      annotations: stamp({ kubelet: {} }, "v5").annotations,
      warning: expect.stringContaining("spec.kubelet.maxPods, spec.kubelet.cpuManagerPolicy"),
    });
  });

  test("depends on the cluster's CA from v5 on", () => {
    expect(stamp({}, "v4", "other")).toEqual(stamp({}, "v4"));
    expect(stamp({}, "v5", "other")).not.toEqual(stamp({}, "v5"));
  });

  test("ignores selectors, but not the family that they imply", () => {
    expect(stamp({ amiFamily: "AL2023", amiSelectorTerms: [{ id: "ami-1", unheardOf: true }] })).toEqual(stamp({}));
    expect(stamp({ amiSelectorTerms: [{ alias: "bottlerocket@latest" }] })).not.toEqual(stamp({}));
  });

  test.each([
    ["v3", {}],
    ["v7", {}],
    ["v5", { unheardOf: true }],
  ])("stays as it is in %s with %o", (version, fields) => {
    expect(stamp(fields, version)).toEqual({
      annotations: { [HASH]: "1", [VERSION]: version },
      warning: expect.stringContaining("doesn't know"),
    });
  });
});
