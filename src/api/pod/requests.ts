import { maximum, type Resources, sum } from "../../model/resources.js";
import type { ContainerSpec, ParsedPodSpec } from "./spec.js";

/** What the kubelet has given a running pod's containers, which differs from the spec while it is resized in place. */
export interface Allocation {
  readonly byContainer: ReadonlyMap<string | undefined, Resources>;
  /** The same for the pod as a whole. It counts where the pod has requests of its own. */
  readonly podLevel?: Resources;
  /** The node has refused the new size for good, so the spec no longer counts. */
  readonly infeasible: boolean;
}

export function isSidecar(initContainer: ContainerSpec): boolean {
  return initContainer.restartPolicy === "Always";
}

/** What kube-scheduler charges a node for an admitted pod. */
export function requestsOf(spec: ParsedPodSpec, allocation?: Allocation): Resources {
  const requests = (container: ContainerSpec): Resources => {
    const wanted = container.resources?.requests ?? {};
    const given = allocation?.byContainer.get(container.name);
    if (!given) return wanted;
    return allocation?.infeasible ? given : maximum(wanted, given);
  };
  // Each init container runs beside the sidecars that were started before it.
  let sidecars: Resources = {};
  let startUp: Resources = {};
  for (const container of spec.initContainers) {
    const running = sum([sidecars, requests(container)]);
    startUp = maximum(startUp, running);
    if (isSidecar(container)) sidecars = running;
  }
  const containers = maximum(sum([sidecars, ...spec.containers.map(requests)]), startUp);
  const total = sum([withPodLevel(containers, spec, allocation), spec.overhead ?? {}]);
  const asked = Object.entries({ ...total, pods: 1 }).filter(([, amount]) => amount > 0);
  return Object.fromEntries(asked.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A pod-level limit is a request only where no container makes one, or for huge pages, which can't be overcommitted. */
function withPodLevel(containers: Resources, { resources }: ParsedPodSpec, allocation?: Allocation): Resources {
  if (!resources) return containers;
  const hugePages = Object.entries(resources.limits ?? {}).filter(([name]) => name.startsWith("hugepages-"));
  const requests = Object.entries(resources.requests ?? {}).map(([name, wanted]) => {
    const given = allocation?.podLevel?.[name] ?? wanted;
    return [name, allocation?.infeasible ? given : Math.max(wanted, given)];
  });
  return { ...resources.limits, ...containers, ...Object.fromEntries([...hugePages, ...requests]) };
}
