/** What a group's template and image say of the machine, beyond its instance type. */
import { OS } from "../../model/labels.js";
import { FAMILIES } from "../aws/families.js";
import type { AmiFamily } from "../aws/schema.js";
import type { NodeSetup } from "../aws/types/size.js";
import type { Declared } from "./declared.js";
import type { Launch } from "./launch.js";

/** As bootstrap.sh, nodeadm and Bottlerocket spell it. */
const MAX_PODS = /(?:--max-pods[= ]|\bmaxPods"?:\s*|\bmax-pods"?\s*=\s*)(\d{1,4})\b/;

/** Undefined where nothing tells. `Windows2022` stands for any Windows whose year is unknown. */
export function familyOf({ nodegroup, image }: Launch, { labels }: Declared): AmiFamily | undefined {
  const hint = `${nodegroup?.amiType} ${image?.Platform} ${image?.Name} ${labels[OS]}`;
  if (/windows/i.test(hint))
    return /[_-]2019[_-]/.test(hint) ? "Windows2019" : /[_-]2025[_-]/.test(hint) ? "Windows2025" : "Windows2022";
  if (/bottlerocket/i.test(hint)) return "Bottlerocket";
  if (/al2023/i.test(hint)) return "AL2023";
  return /AL2_|amazon-eks-/.test(hint) ? "AL2" : undefined;
}

export function maxPodsIn(userData = ""): number | undefined {
  return Number(MAX_PODS.exec(Buffer.from(userData, "base64").toString())?.[1]) || undefined;
}

export function setupOf(
  launch: Launch,
  declared: Declared,
): Pick<NodeSetup, "family" | "kubelet" | "blockDeviceMappings"> {
  const family = FAMILIES[familyOf(launch, declared) ?? "AL2023"];
  const { BlockDeviceMappings: own = [], UserData } = launch.configuration ?? launch.template ?? {};
  const sized = [...own, ...(launch.image?.BlockDeviceMappings ?? [])].filter(({ Ebs }) => Ebs?.VolumeSize);
  // Images of other makers name their root device otherwise.
  const root = launch.image?.BlockDeviceMappings[0]?.DeviceName ?? own[0]?.DeviceName;
  const disk = [family.storageDevice, root].flatMap(
    (name) => sized.find(({ DeviceName }) => DeviceName === name) ?? [],
  )[0];
  const gib = launch.nodegroup?.diskSize ?? disk?.Ebs?.VolumeSize;
  const devices = new Set([
    ...Object.keys(family.disks),
    ...own.flatMap(({ DeviceName, Ebs }) => (Ebs && DeviceName) || []),
  ]);
  const blockDeviceMappings = [...devices].map((deviceName) => ({
    deviceName,
    ebs: gib && deviceName === family.storageDevice ? { volumeSize: `${gib}Gi` } : undefined,
  }));
  return { family, blockDeviceMappings, kubelet: { maxPods: maxPodsIn(UserData) } };
}
