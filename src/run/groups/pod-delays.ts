import { parseDuration } from "../../model/duration.js";
import type { Pod } from "../../model/pod.js";
import type { GroupContext } from "./groups.js";

const DELAY_ANNOTATION = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";

/** Keeps young pods from getting nodes. It gives a function that asks for a plan once one of them is old enough. */
export function delayYoungPods({ groups, cluster, clock }: GroupContext): () => void {
  let firstDueAt = Infinity;
  cluster.deferrals.add(({ annotations, createdAt = 0 }: Pod) => {
    const delayMs = Math.max(groups.settings.podDelayMs, parseDuration(annotations?.[DELAY_ANNOTATION] ?? "0") ?? 0);
    const isYoung = delayMs > 0 && clock.now() < createdAt + delayMs;
    if (isYoung) firstDueAt = Math.min(firstDueAt, createdAt + delayMs);
    return isYoung;
  });
  return () => {
    if (clock.now() < firstDueAt) return;
    firstDueAt = Infinity;
    cluster.wantPlan();
  };
}
