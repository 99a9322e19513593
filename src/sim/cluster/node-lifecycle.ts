import { findCondition } from "../../kube/conditions.js";
import { SECOND } from "../../model/duration.js";
import { CORDON_TAINT, type Taint, tolerates } from "../../model/taint.js";
import type { VirtualClock } from "../clock.js";
import type { NodeObject } from "../objects.js";
import { NOT_READY_TAINT, UNREACHABLE_TAINT } from "./admission.js";
import { backlog } from "./backlog.js";
import type { Registry } from "./registry.js";

/** The pod collector's quarantine for a node that has gone. */
const ORPHAN_MS = 40 * SECOND;
const MANAGED_KEYS = [NOT_READY_TAINT.key, UNREACHABLE_TAINT.key, CORDON_TAINT.key];

/** Taints nodes by their conditions, deletes pods that a NoExecute taint expels, and collects the pods of lost nodes. */
export function tendNodes(registry: Registry, clock: VirtualClock): void {
  const nodes = registry.store.of<NodeObject>("Node");
  const { podsOn } = registry;

  const retaint = backlog(clock, (name: string) => {
    const node = nodes.objects.get(name);
    if (!node) return;
    const taints = node.spec?.taints ?? [];
    const due = taintsDue(node);
    const kept = taints.filter((taint) => !MANAGED_KEYS.includes(taint.key) || has(due, taint));
    const added = due.filter((taint) => !has(taints, taint));
    if (added.length > 0 || kept.length < taints.length)
      registry.patch("Node", { name }, { spec: { taints: [...kept, ...added] } });
  });

  function expel(name: string, taint: Taint): void {
    for (const { metadata, spec } of podsOn(name)) {
      const toleration = spec.tolerations?.find((candidate) => tolerates([candidate], taint));
      const seconds = toleration ? (toleration.tolerationSeconds ?? Number.POSITIVE_INFINITY) : 0;
      clock.after(seconds * SECOND, () => {
        const stays = podsOn(name).some((pod) => pod.metadata.uid === metadata.uid);
        if (stays && has(nodes.objects.get(name)?.spec?.taints, taint)) registry.delete("Pod", metadata);
      });
    }
  }

  function collect(name: string): void {
    if (!nodes.objects.has(name)) for (const pod of podsOn(name)) registry.delete("Pod", pod.metadata, 0);
  }

  nodes.listen((after, before) => {
    if (!after) {
      clock.after(ORPHAN_MS, () => collect(before?.metadata.name ?? ""));
      return;
    }
    retaint(after.metadata.name);
    for (const taint of after.spec?.taints ?? []) {
      if (taint.effect === "NoExecute" && !has(before?.spec?.taints, taint)) expel(after.metadata.name, taint);
    }
  });
}

function taintsDue({ spec, status }: NodeObject): Taint[] {
  const ready = findCondition(status?.conditions, "Ready")?.status;
  const unwell = ready === "Unknown" ? UNREACHABLE_TAINT : NOT_READY_TAINT;
  return [
    ...(ready === "True" ? [] : [unwell, { ...unwell, effect: "NoExecute" as const }]),
    ...(spec?.unschedulable ? [CORDON_TAINT] : []),
  ];
}

function has(taints: readonly Taint[] | undefined, { key, effect }: Taint): boolean {
  return taints?.some((taint) => taint.key === key && taint.effect === effect) ?? false;
}
