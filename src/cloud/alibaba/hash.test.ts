import { expect, test } from "vitest";
import { stampEcsNodeClass } from "./hash.js";

const HASH = "karpenter.k8s.alibabacloud/ecsnodeclass-hash";
const selectors = {
  vSwitchSelectorTerms: [{ id: "vsw-1" }],
  securityGroupSelectorTerms: [{ id: "sg-1" }],
  imageSelectorTerms: [{ alias: "ContainerOS" }],
};

test.each([
  [
    "the defaults",
    { vSwitchSelectionPolicy: "cheapest", formatDataDisk: false, passwordInherit: false },
    "1548523725367125013",
  ],
  [
    "disks",
    {
      systemDisk: { categories: ["cloud_essd", "cloud_auto"], volumeSize: "2048Gi", size: 40, performanceLevel: "PL0" },
      dataDisks: [{ volumeSize: "20Gi", device: "/dev/xvdb" }],
      dataDiskCategories: ["cloud_ssd"],
      formatDataDisk: true,
    },
    "7042665236380994941",
  ],
  [
    "the other fields",
    {
      kubeletConfiguration: { maxPods: 64, cpuCFSQuota: false },
      tags: { team: "a" },
      resourceGroupId: "rg-1",
      userData: "",
      password: "Not-a-secret-1",
      keyPairName: "ops",
    },
    "15089685673330510856",
  ],
])("an ECSNodeClass's hash is what Go's hashstructure gives for %s", (_, fields, hash) => {
  expect(stampEcsNodeClass({ metadata: { name: "default" }, spec: { ...selectors, ...fields } })).toEqual({
    annotations: { [HASH]: hash, [`${HASH}-version`]: "v3" },
  });
});
