import type { Volume } from "../../model/pod.js";
import type { ParsedPodSpec } from "../pod/spec.js";
import { inTreeVolume, type VolumeClaimSpec } from "./records.js";

type WithVolumes = Pick<ParsedPodSpec, "volumes">;

/** A PersistentVolumeClaim that a pod mounts. */
export interface ClaimUse {
  readonly name: string;
  /** The template that a controller will make the claim from, if it doesn't exist yet. */
  readonly template?: VolumeClaimSpec;
  /** Whether the claim is made for the pod, and deleted with it. */
  readonly isEphemeral?: boolean;
}

export function claimsOf({ volumes }: WithVolumes, podName: string): ClaimUse[] {
  return volumes.flatMap(({ name, persistentVolumeClaim, ephemeral }): ClaimUse[] => {
    if (persistentVolumeClaim) return [{ name: persistentVolumeClaim.claimName }];
    return ephemeral
      ? [{ name: `${podName}-${name}`, template: ephemeral.volumeClaimTemplate.spec, isEphemeral: true }]
      : [];
  });
}

export function inlineVolumesOf({ volumes }: WithVolumes): Volume[] {
  return volumes.flatMap((volume) => inTreeVolume(volume) ?? []);
}

export function localVolumesOf({ volumes }: WithVolumes): string[] | undefined {
  const local = volumes.filter(({ hostPath, emptyDir }) => hostPath || (emptyDir && emptyDir.medium !== "Memory"));
  return local.length > 0 ? local.map(({ name }) => name) : undefined;
}
