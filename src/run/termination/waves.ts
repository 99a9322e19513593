import type { PodRecord } from "../../api/pod/record.js";
import { MINUTE } from "../../model/duration.js";
import { DISRUPTED_TAINT, tolerates } from "../../model/taint.js";

const CRITICAL = ["system-cluster-critical", "system-node-critical"];
/** A pod that is this far past its deletion time has no kubelet to finish it. */
const STUCK_MS = MINUTE;

/** A static pod can't be evicted, and one that tolerates the drain's taint would come straight back. */
export function isDrained({ pod }: PodRecord): boolean {
  return pod.owner?.kind !== "Node" && !tolerates(pod.shape.tolerations, DISRUPTED_TAINT);
}

/** The pods that a drain still waits for. */
export function remaining(pods: readonly PodRecord[], now: number, evicts = isDrained): PodRecord[] {
  return pods.filter((record) => evicts(record) && now < (record.pod.deletedAt ?? Infinity) + STUCK_MS);
}

/** Ordinary pods go first, then ordinary DaemonSet pods, then critical pods, then critical DaemonSet pods. */
export function firstWave(pods: readonly PodRecord[]): PodRecord[] {
  const waveOf = ({ priorityClassName = "", pod }: PodRecord): number =>
    (CRITICAL.includes(priorityClassName) ? 2 : 0) + (pod.owner?.kind === "DaemonSet" ? 1 : 0);
  const first = Math.min(...pods.map(waveOf));
  return pods.filter((record) => waveOf(record) === first);
}
