/** Keeps, as objects are read, what right-sizing needs and a snapshot lacks: containers, their limits and their autoscalers. */

import type { RawObject } from "../api/list.js";
import { idOf, namespaceOf } from "../api/object.js";
import { admit, NO_ADMISSION } from "../api/pod/admission.js";
import { readPodObject } from "../api/pod/record.js";
import { isSidecar, requestsOf } from "../api/pod/requests.js";
import { isFinished } from "../api/pod/status.js";
import { AUTOSCALER_KIND, readAutoscaler } from "../api/workload/autoscaler.js";
import {
  readVerticalAutoscaler,
  VERTICAL_AUTOSCALER_KIND,
  type VerticalAutoscaler,
} from "../api/workload/vertical-autoscaler.js";
import { workloadOf } from "../decide/savings/usage.js";
import type { ScalingTargets } from "../model/autoscaler.js";
import { naming } from "../model/errors.js";
import { groupBy } from "../model/group-by.js";
import { ownerKeyOf, type Pod } from "../model/pod.js";
import type { ContainerUsage, SizedContainer, SizedWorkload } from "../model/right-sizing.js";
import type { Snapshot } from "../model/snapshot.js";
import type { PodObject, Workload } from "../sim/objects.js";

const SIZED_KINDS = ["Deployment", "StatefulSet", "DaemonSet"];

interface ContainerStatus {
  readonly name?: string;
  readonly state?: { readonly terminated?: { readonly reason?: string } };
  readonly lastState?: ContainerStatus["state"];
}

/** What Prometheus adds. */
export interface Measured {
  readonly usage: ReadonlyMap<string, ReadonlyMap<string, ContainerUsage>>;
  readonly autoscalers: readonly ScalingTargets[];
}

export class Containers {
  /** The spec of each controller's newest pod, as JSON, which holds no part of a file's text alive. */
  readonly #newest = new Map<string, { readonly createdAt: string; readonly json: string }>();
  /** Each is a pod's id and a container's name. */
  readonly #killed = new Set<string>();
  /** By workload, the containers of its template. */
  readonly #templated = new Map<string, readonly string[]>();
  readonly #autoscalers: (() => ScalingTargets)[] = [];
  readonly #vertical = new Map<string, VerticalAutoscaler>();

  constructor(private readonly now: number) {}

  get hasVerticalAutoscalers(): boolean {
    return this.#vertical.size > 0;
  }

  get hasAutoscalers(): boolean {
    return this.#autoscalers.length > 0;
  }

  /** A pod or a workload must have been checked. */
  add(raw: RawObject, source: string): void {
    if (raw.kind === "Pod") this.#addPod(raw as unknown as PodObject);
    else if (raw.kind === AUTOSCALER_KIND) this.#autoscalers.push(() => naming(source, () => readAutoscaler(raw)));
    else if (raw.kind === VERTICAL_AUTOSCALER_KIND.kind) {
      const vertical = readVerticalAutoscaler(raw, this.now);
      this.#vertical.set(vertical.workload, vertical);
    } else if (SIZED_KINDS.includes(raw.kind)) {
      const { metadata, spec } = raw as unknown as Partial<Workload> & Pick<Workload, "metadata">;
      const { containers, initContainers } = spec?.template?.spec ?? {};
      const names = [...(containers ?? []), ...(initContainers ?? [])].map(({ name }) => name);
      if (containers) this.#templated.set(`${raw.kind} ${idOf(metadata)}`, names);
    }
  }

  /** The workloads whose pods run. Without `measured`, only those that have a VerticalPodAutoscaler. */
  workloadsOf({ pods }: Snapshot, measured?: Measured): SizedWorkload[] {
    const known = [...(measured?.autoscalers ?? []), ...this.#autoscalers.map((read) => read())];
    const autoscalers = new Map(known.map((autoscaler) => [autoscaler.workload, autoscaler]));
    const running = pods.filter(({ nodeName, deletedAt }) => nodeName !== undefined && deletedAt === undefined);
    return [...groupBy(running, workloadOf)].flatMap(([name, own]) => {
      const newest = own.reduce((a, b) => ((b.createdAt ?? 0) > (a.createdAt ?? 0) ? b : a));
      const json = this.#newest.get(ownerKeyOf(newest))?.json;
      const isSized = SIZED_KINDS.includes(name.slice(0, name.indexOf(" "))) && (measured || this.#vertical.has(name));
      const { spec } = json && isSized ? readPodObject({ metadata: { name }, spec: JSON.parse(json) }) : {};
      // Requests for the pod as a whole overrule those of its containers.
      if (!spec || spec.resources) return [];
      const sidecars = spec.initContainers.filter(isSidecar);
      const containers = [...spec.containers, ...sidecars].map((container): SizedContainer => {
        const { name: containerName = "", resources: { requests = {}, limits = {} } = {} } = container;
        const usage = measured?.usage.get(name)?.get(containerName);
        const wasKilled = ({ id }: Pod): boolean =>
          this.#killed.has(`${id} ${containerName}`) || Boolean(usage?.oomKilledIn.includes(id));
        return {
          ...{
            name: containerName,
            requests: { ...limits, ...requests },
            limits,
            usage,
            isSidecar: sidecars.includes(container),
          },
          isInjected: this.#templated.get(name)?.includes(containerName) === false,
          oomKilled: own.some((pod) => pod.owner?.name === newest.owner?.name && wasKilled(pod)),
          vpaTarget: this.#vertical.get(name)?.targets.get(containerName),
        };
      });
      const initContainers = spec.initContainers.filter((container) => !isSidecar(container));
      const floor = requestsOf(admit({ ...spec, containers: [], initContainers }, "", NO_ADMISSION));
      return { name, containers, requests: newest.shape.requests, floor, autoscaler: autoscalers.get(name) };
    });
  }

  #addPod({ metadata, spec, status }: PodObject): void {
    const [owner] = metadata.ownerReferences ?? [];
    if (!owner || isFinished({ status })) return;
    const key = `${namespaceOf(metadata)}/${owner.kind}/${owner.name}`;
    const createdAt = String(metadata.creationTimestamp ?? "");
    const known = this.#newest.get(key);
    if (!known || createdAt > known.createdAt) {
      const lean = (all?: readonly object[]): object[] | undefined =>
        (all as { name: string; resources?: object; restartPolicy?: string }[] | undefined)?.map(
          ({ name, resources, restartPolicy }) => ({ name, resources, restartPolicy }),
        );
      const { resources } = spec as { resources?: object };
      const json = JSON.stringify({
        containers: lean(spec.containers),
        initContainers: lean(spec.initContainers),
        resources,
      });
      this.#newest.set(key, { createdAt, json });
    }
    const { containerStatuses, initContainerStatuses } = (status ?? {}) as Record<
      string,
      ContainerStatus[] | undefined
    >;
    for (const { name, state, lastState } of [...(containerStatuses ?? []), ...(initContainerStatuses ?? [])]) {
      if ([state, lastState].some((each) => each?.terminated?.reason === "OOMKilled"))
        this.#killed.add(`${idOf(metadata)} ${name}`);
    }
  }
}
