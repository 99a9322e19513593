import {
  KUBELET_FIELDS,
  optionalBool,
  optionalInt32,
  optionalInt64,
  optionalString,
  volumeSize,
} from "../../api/hash/go-types.js";
import {
  bool,
  type GoType,
  int32,
  map,
  named,
  pointer,
  slice,
  string,
  struct,
  unordered,
} from "../../api/hash/hashstructure.js";
import { stampNodeClass } from "../../api/hash/node-class.js";
import type { HashScheme, Stamp, StoredParent } from "../../api/hash/stamp.js";
import { valueAt } from "../../api/schema/predicate.js";
import { amiFamilyOf, ec2NodeClassSchema } from "./schema.js";

/** Karpenter 1.1 to 1.11 writes v4, and 1.12 to 1.14 v5. v6 comes with the open kubelet configuration. */
export const EC2_NODE_CLASS_HASH: HashScheme = {
  annotation: "karpenter.k8s.aws/ec2nodeclass-hash",
  versions: ["v4", "v5", "v6"],
  released: "v5",
};

const blockDevice = struct("BlockDevice", {
  deleteOnTermination: optionalBool,
  encrypted: optionalBool,
  iops: named("IOPS", optionalInt64),
  kmsKeyID: named("KMSKeyID", optionalString),
  snapshotID: optionalString,
  throughput: optionalInt64,
  volumeInitializationRate: optionalInt32,
  volumeSize,
  volumeType: optionalString,
});

const metadataOptions = struct("MetadataOptions", {
  httpEndpoint: named("HTTPEndpoint", optionalString),
  httpProtocolIPv6: named("HTTPProtocolIPv6", optionalString),
  httpPutResponseHopLimit: named("HTTPPutResponseHopLimit", optionalInt64),
  httpTokens: named("HTTPTokens", optionalString),
});

const connectionTracking = struct("ConnectionTracking", {
  tcpEstablishedTimeout: named("TCPEstablishedTimeout", optionalInt32),
  udpStreamTimeout: named("UDPStreamTimeout", optionalInt32),
  udpTimeout: named("UDPTimeout", optionalInt32),
});

/** A CEL expression, which only v6 can hold, counts as no value. */
const maxPods: GoType = { hash: int32.hash, isZero: (value) => typeof value === "string" };

const specType = struct("EC2NodeClassSpec", {
  placementGroupSelector: pointer(
    struct("PlacementGroupSelector", { name: optionalString, id: named("ID", optionalString) }),
  ),
  associatePublicIPAddress: optionalBool,
  userData: optionalString,
  role: string,
  instanceProfile: optionalString,
  tags: map(string),
  kubelet: pointer(struct("KubeletConfiguration", { ...KUBELET_FIELDS, maxPods })),
  blockDeviceMappings: slice(
    struct("BlockDeviceMapping", {
      deviceName: optionalString,
      ebs: named("EBS", pointer(blockDevice)),
      rootVolume: bool,
    }),
  ),
  instanceStorePolicy: optionalString,
  networkInterfaces: slice(
    struct("NetworkInterface", { networkCardIndex: int32, deviceIndex: int32, interfaceType: string }),
  ),
  detailedMonitoring: optionalBool,
  metadataOptions: pointer(metadataOptions),
  connectionTracking: pointer(connectionTracking),
  context: optionalString,
  cpuOptions: named("CPUOptions", pointer(struct("CPUOptions", { nestedVirtualization: optionalString }))),
});

/** As Go's encoder writes it: keys in order, and the characters that matter to HTML escaped. */
function goJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(goJson).join()}]`;
  if (typeof value === "object" && value !== null) {
    return `{${Object.keys(value)
      .sort()
      .map((key) => `${goJson(key)}:${goJson(valueAt(value, [key]))}`)
      .join()}}`;
  }
  return JSON.stringify(value).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function ec2SpecHash(spec: object, version: string, caBundle: string): bigint {
  const family = string.hash(amiFamilyOf(spec));
  if (version === "v4") return unordered([specType.hash(spec), family]);
  if (version === "v5") return unordered([specType.hash(spec), family, string.hash(caBundle)]);
  const kubelet = goJson(valueAt(spec, ["kubelet"]) ?? {});
  return unordered([
    specType.hash({ ...spec, kubelet: undefined }),
    family,
    string.hash(caBundle),
    string.hash(kubelet === "{}" ? "null" : kubelet),
  ]);
}

/** The kubelet settings that no version before v6 has room for. */
function openKubeletFields(spec: unknown): string[] {
  return Object.entries(valueAt(spec, ["kubelet"]) ?? {})
    .filter(([key, value]) => !Object.hasOwn(KUBELET_FIELDS, key) || (key === "maxPods" && maxPods.isZero(value)))
    .map(([key]) => `spec.kubelet.${key}`);
}

/** `caBundle` is CLUSTER_CA_BUNDLE, else the API server's certificate authority in base64. */
export function stampEc2NodeClass(nodeClass: StoredParent, caBundle = ""): Stamp {
  const open = openKubeletFields(nodeClass.spec);
  const scheme = open.length > 0 ? { ...EC2_NODE_CLASS_HASH, released: "v6" } : EC2_NODE_CLASS_HASH;
  const stamp = stampNodeClass(scheme, ec2NodeClassSchema, nodeClass, (version) =>
    ec2SpecHash(nodeClass.spec ?? {}, version, caBundle),
  );
  const version = stamp.annotations[`${scheme.annotation}-version`];
  if (stamp.warning || open.length === 0 || version === "v6") return stamp;
  return {
    ...stamp,
    warning: `version ${version} of its drift hash leaves out ${open.join(", ")}, so edits there will replace no node`,
  };
}
