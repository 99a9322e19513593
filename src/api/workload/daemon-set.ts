import * as z from "zod";
import { groupBy } from "../../model/group-by.js";
import type { Node } from "../../model/node.js";
import { belongsToNode, type DaemonSet, daemonIdOf, daemonSetsOn, type Pod } from "../../model/pod.js";
import { address, idOf, labelText, namespaceOf, readObject } from "../object.js";
import type { Admission } from "../pod/admission.js";
import type { ParsedPodSpec } from "../pod/spec.js";
import { podTemplate, templateShape } from "../pod/template.js";

/** The API server raises it with each change to the template, and with no other. */
const TEMPLATE_GENERATION = "deprecated.daemonset.template.generation";

const daemonSet = z
  .object({
    metadata: address.extend({ annotations: z.object({ [TEMPLATE_GENERATION]: labelText.optional() }).optional() }),
    spec: z.object({ template: podTemplate }),
  })
  .transform(({ metadata: { annotations, ...metadata }, spec }) => ({
    metadata,
    spec,
    generation: annotations?.[TEMPLATE_GENERATION],
  }));
type DaemonSetRecord = z.output<typeof daemonSet>;

export function readDaemonSet(raw: unknown): DaemonSetRecord {
  return readObject(daemonSet, raw, "DaemonSet");
}

export function toDaemonSet(
  { metadata, spec: { template }, generation }: DaemonSetRecord,
  admission: Admission,
): DaemonSet {
  const tolerations = [...template.spec.tolerations, ...addedTolerations(template.spec)];
  const spec = { ...template.spec, tolerations };
  return {
    id: idOf(metadata),
    shape: templateShape({ ...template, spec }, namespaceOf(metadata), admission),
    generation,
  };
}

/** The tolerations that the DaemonSet controller gives every pod. */
function addedTolerations({ hostNetwork }: ParsedPodSpec): ParsedPodSpec["tolerations"] {
  const tolerate = (effect: "NoExecute" | "NoSchedule", names: string[]): ParsedPodSpec["tolerations"] =>
    names.map((name) => ({ key: `node.kubernetes.io/${name}`, operator: "Exists", effect }));
  return [
    ...tolerate("NoExecute", ["not-ready", "unreachable"]),
    ...tolerate("NoSchedule", ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"]),
    ...tolerate("NoSchedule", hostNetwork ? ["network-unavailable"] : []),
  ];
}

/** The DaemonSet pods that a starting node will get, besides those of `podsOnIt`. */
export function awaitedDaemonPods(node: Node, daemonSets: readonly DaemonSet[], podsOnIt: readonly Pod[]): Pod[] {
  const present = new Set(podsOnIt.filter(belongsToNode).map(daemonIdOf));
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

/** The pods, and those that the starting nodes have yet to get. */
export function withAwaitedDaemonPods(
  pods: readonly Pod[],
  nodes: readonly Node[],
  daemonSets: readonly DaemonSet[],
): Pod[] {
  const byNode = groupBy(pods.filter(belongsToNode), ({ nodeName }) => nodeName);
  const starting = nodes.filter(({ phase }) => phase === "starting");
  return pods.concat(starting.flatMap((node) => awaitedDaemonPods(node, daemonSets, byNode.get(node.name) ?? [])));
}
