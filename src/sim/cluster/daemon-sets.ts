import { NO_ADMISSION } from "../../api/pod/admission.js";
import { readDaemonSet, toDaemonSet } from "../../api/workload/daemon-set.js";
import { withLabel } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import { NODE_NAME_FIELD, type PodShape, wantsNode } from "../../model/pod.js";
import { blockingTaint } from "../../model/taint.js";
import type { VirtualClock } from "../clock.js";
import type { NodeObject, PodObject, PodSpec, Workload } from "../objects.js";
import type { Registry } from "./registry.js";
import { control, createPod } from "./replicas.js";

/** Keeps one pod of each DaemonSet on each node that it accepts. The scheduler binds it. */
export function keepDaemons(registry: Registry, clock: VirtualClock): void {
  const nodes = registry.store.of<NodeObject>("Node");
  const shapes = new WeakMap<object, PodShape>();
  const shapeOf = (daemonSet: Workload): PodShape =>
    memo(shapes, daemonSet.spec, () => toDaemonSet(readDaemonSet(daemonSet), NO_ADMISSION).shape);
  const kinds = { owner: "DaemonSet", dependent: "Pod", ignoresUpdates: true };
  const review = control<PodObject>(registry, clock, kinds, (daemonSet, pods) => {
    const shape = shapeOf(daemonSet);
    const served = new Set<string | undefined>();
    for (const pod of pods) {
      const node = nodes.objects.get(nodeOf(pod) ?? "");
      served.add(node?.metadata.name);
      if (!node || !accepts(shape, node, "NoExecute")) registry.delete("Pod", pod.metadata);
    }
    for (const [name, node] of nodes.objects) {
      if (!served.has(name) && accepts(shape, node))
        createPod(registry, daemonSet, undefined, specFor(daemonSet, shape, name));
    }
  });
  nodes.listen((after, before) => {
    if (after?.spec === before?.spec && after?.metadata.labels === before?.metadata.labels) return;
    for (const daemonSet of registry.store.of<Workload>("DaemonSet").objects.values())
      if (!after || !before || !isTakenAlike(shapeOf(daemonSet), after, before)) review(daemonSet);
  });
}

function accepts(shape: PodShape, { metadata, spec }: NodeObject, onlyEffect?: string): boolean {
  const taints = (spec?.taints ?? []).filter(({ effect }) => effect === (onlyEffect ?? effect));
  const labels = shape.nodeAffinity
    ? withLabel(metadata.labels ?? {}, NODE_NAME_FIELD, metadata.name)
    : metadata.labels;
  return wantsNode(shape, labels ?? {}) && !blockingTaint(shape.tolerations, taints);
}

/** Whether two versions of a node both get a new pod or both don't, and both keep a pod or both don't. */
function isTakenAlike(shape: PodShape, a: NodeObject, b: NodeObject): boolean {
  return [undefined, "NoExecute"].every((effect) => accepts(shape, a, effect) === accepts(shape, b, effect));
}

function specFor({ spec: { template } }: Workload, { tolerations }: PodShape, node: string): PodSpec {
  const nodeSelectorTerms = [{ matchFields: [{ key: NODE_NAME_FIELD, operator: "In", values: [node] }] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  return { ...template.spec, tolerations, affinity: { ...template.spec.affinity, nodeAffinity } };
}

function nodeOf({ spec }: PodObject): string | undefined {
  const required = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return spec.nodeName ?? required?.nodeSelectorTerms[0]?.matchFields?.[0]?.values[0];
}
