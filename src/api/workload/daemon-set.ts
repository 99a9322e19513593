import * as z from "zod";
import type { Node } from "../../model/node.js";
import { type DaemonSet, daemonSetsOn, type Pod } from "../../model/pod.js";
import { address, idOf, namespaceOf, readObject } from "../object.js";
import type { Admission } from "../pod/admission.js";
import type { PodSpec } from "../pod/spec.js";
import { podTemplate, templateShape } from "../pod/template.js";

const daemonSet = z.object({ metadata: address, spec: z.object({ template: podTemplate }) });
type DaemonSetRecord = z.output<typeof daemonSet>;

export function readDaemonSet(raw: unknown): DaemonSetRecord {
  return readObject(daemonSet, raw, "DaemonSet");
}

export function toDaemonSet({ metadata, spec: { template } }: DaemonSetRecord, admission: Admission): DaemonSet {
  const tolerations = [...template.spec.tolerations, ...addedTolerations(template.spec)];
  const spec = { ...template.spec, tolerations };
  return { id: idOf(metadata), shape: templateShape({ ...template, spec }, namespaceOf(metadata), admission) };
}

/** Those that the DaemonSet controller gives every pod. */
function addedTolerations({ hostNetwork }: PodSpec): PodSpec["tolerations"] {
  const tolerate = (effect: "NoExecute" | "NoSchedule", names: string[]): PodSpec["tolerations"] =>
    names.map((name) => ({ key: `node.kubernetes.io/${name}`, operator: "Exists", effect }));
  return [
    ...tolerate("NoExecute", ["not-ready", "unreachable"]),
    ...tolerate("NoSchedule", ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"]),
    ...tolerate("NoSchedule", hostNetwork ? ["network-unavailable"] : []),
  ];
}

/** The DaemonSet pods that a starting node will get, besides those of `podsOnIt`. */
export function awaitedDaemonPods(node: Node, daemonSets: readonly DaemonSet[], podsOnIt: readonly Pod[]): Pod[] {
  const present = new Set(
    podsOnIt
      .filter(({ owner }) => owner?.kind === "DaemonSet")
      .map(({ shape, owner }) => `${shape.namespace}/${owner?.name}`),
  );
  return daemonSetsOn(daemonSets, node.labels, node.taints)
    .filter(({ id }) => !present.has(id))
    .map(({ id, shape }) => ({
      id: `${id}-${node.name}`,
      shape,
      volumes: [],
      nodeName: node.name,
      owner: { kind: "DaemonSet", name: id.slice(shape.namespace.length + 1) },
    }));
}
