import { KUBELET_FIELDS, optionalInt32, optionalString, volumeSize } from "../../api/hash/go-types.js";
import { bool, map, named, pointer, slice, string, struct } from "../../api/hash/hashstructure.js";
import { stampNodeClass } from "../../api/hash/node-class.js";
import type { HashScheme, Stamp, StoredParent } from "../../api/hash/stamp.js";
import { ecsNodeClassSchema } from "./schema.js";

export const ECS_NODE_CLASS_HASH: HashScheme = {
  annotation: "karpenter.k8s.alibabacloud/ecsnodeclass-hash",
  versions: ["v3"],
  released: "v3",
};

const specType = struct("ECSNodeClassSpec", {
  vSwitchSelectionPolicy: string,
  kubeletConfiguration: pointer(struct("KubeletConfiguration", KUBELET_FIELDS)),
  systemDisk: pointer(
    struct("SystemDisk", {
      categories: slice(string),
      volumeSize,
      size: optionalInt32,
      performanceLevel: optionalString,
    }),
  ),
  dataDisks: slice(struct("DataDisk", { volumeSize, device: optionalString })),
  dataDiskCategories: named("DataDisksCategories", slice(string)),
  formatDataDisk: bool,
  tags: map(string),
  resourceGroupId: named("ResourceGroupID", string),
  userData: optionalString,
  password: string,
  keyPairName: string,
  passwordInherit: bool,
});

export function stampEcsNodeClass(nodeClass: StoredParent): Stamp {
  return stampNodeClass(ECS_NODE_CLASS_HASH, ecsNodeClassSchema, nodeClass, () => specType.hash(nodeClass.spec));
}
