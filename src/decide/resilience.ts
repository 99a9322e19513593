import { addTo, groupBy } from "../model/group-by.js";
import { ZONE } from "../model/labels.js";
import type { Plan } from "../model/plan.js";
import { belongsToNode } from "../model/pod.js";
import { isReplica } from "../model/replica-spread.js";
import type { Exposure, Loss, Resilience } from "../model/resilience.js";
import type { Snapshot } from "../model/snapshot.js";
import { withPlan, workloadOf } from "./savings/usage.js";

export function resilienceOf(snapshot: Snapshot, plan: Plan): Resilience {
  // DaemonSet pods count for nothing here, so new nodes needn't be given theirs.
  return { before: exposureOf(snapshot), after: exposureOf(withPlan({ ...snapshot, daemonSets: [] }, plan)) };
}

/** What the loss of one node or zone would take down, of the pods that have a node. `nameOf` gives a node's shown name. */
export function exposureOf({ nodes, pods }: Snapshot, nameOf = (node: string): string => node): Exposure {
  const zones = new Map(nodes.map(({ name, labels }) => [name, labels[ZONE]]));
  const running = pods.filter(
    (pod) => pod.nodeName !== undefined && pod.deletedAt === undefined && !belongsToNode(pod),
  );
  const services = [...groupBy(running.filter(isReplica), workloadOf)];
  const onNode = new Map<string | undefined, number>();
  for (const { nodeName } of running) addTo(onNode, nodeName, 1);
  const by = (domainOf: (node?: string) => string | undefined): { worst?: Loss; confined: string[] } => {
    const confined = services.flatMap(([service, replicas]) => {
      const domain = domainOf(replicas[0]?.nodeName);
      const isConfined = domain && replicas.every(({ nodeName }) => domainOf(nodeName) === domain);
      return isConfined ? [{ service, domain, isReplicated: replicas.length > 1 }] : [];
    });
    const down = groupBy(confined, ({ domain }) => domain);
    const inDomain = new Map<string | undefined, number>();
    for (const [node, count] of onNode) addTo(inDomain, domainOf(node), count);
    const [worst] = [...inDomain]
      .flatMap(([name, count]) =>
        name ? [{ name, pods: count, servicesDown: (down.get(name) ?? []).map(({ service }) => service) }] : [],
      )
      .sort((a, b) => b.servicesDown.length - a.servicesDown.length || b.pods - a.pods);
    return { worst, confined: confined.filter(({ isReplicated }) => isReplicated).map(({ service }) => service) };
  };
  const node = by((name = "") => nameOf(name));
  const zone = by((name = "") => zones.get(name));
  return {
    ...(node.worst && { worstNode: node.worst }),
    ...(zone.worst && { worstZone: zone.worst }),
    replicatedServices: services.filter(([, replicas]) => replicas.length > 1).length,
    onOneNode: node.confined,
    inOneZone: zone.confined,
  };
}
