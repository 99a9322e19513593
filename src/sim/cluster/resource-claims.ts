/** What kube-scheduler's DRA plugin and the ResourceClaim controller do. A claim is made from its template as it is allocated. */
import { claimIdOf } from "../../api/devices/claims.js";
import { readClaimTemplate, readDeviceClass, readResourceClaim, readSlice } from "../../api/devices/records.js";
import { DeviceView, type Lister, namedClaimsOf, poolsOfClaim } from "../../api/devices/view.js";
import { readPod } from "../../api/pod/record.js";
import type { Host } from "../../check/host.js";
import { pinRefusal } from "../../check/rules/devices.js";
import type { KubeObject } from "../../kube/api.js";
import { addressOf, keyOf } from "../../kube/key.js";
import { NO_DEVICES } from "../../model/device.js";
import { DeviceAllocator, type UsableDevice } from "../../model/device-allocator.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import { NODE_NAME_FIELD, type Pod } from "../../model/pod.js";
import type { VirtualClock } from "../clock.js";
import type { PodObject } from "../objects.js";
import { backlog } from "./backlog.js";
import { referenceTo } from "./owners.js";
import type { Registry } from "./registry.js";

const NONE: Lister<never> = { revision: 0, get: () => undefined, values: () => [] };

export class ResourceClaims {
  readonly #claims: Lister<ReturnType<typeof readResourceClaim>>;
  readonly #view: DeviceView;
  readonly #nodes = new WeakMap<Host, Node>();

  /** `onChange` is called when a pod that had no devices may now get some. */
  constructor(
    private readonly registry: Registry,
    clock: VirtualClock,
    onChange: () => void,
  ) {
    const watch = <T>(kind: string, read: (raw: unknown) => T): Lister<T> => {
      const records = new Map<string, T>();
      const store = { revision: 0, get: (key: string) => records.get(key), values: () => records.values() };
      registry.store.of(kind).listen((after, before) => {
        if (before) records.delete(keyOf(before.metadata));
        if (after) records.set(keyOf(after.metadata), read(after));
        store.revision++;
        onChange();
      });
      return store;
    };
    this.#claims = watch("ResourceClaim", readResourceClaim);
    this.#view = new DeviceView({
      deviceClasses: watch("DeviceClass", readDeviceClass),
      resourceSlices: watch("ResourceSlice", readSlice),
      claimTemplates: watch("ResourceClaimTemplate", readClaimTemplate),
      resourceClaims: this.#claims,
      draConfigs: NONE,
      claimsIn: (poolId) => [...this.#claims.values()].filter((claim) => poolsOfClaim(claim).includes(poolId)),
      usersOf: () => [],
    });

    const namedBy = (pod?: PodObject): string[] =>
      pod?.spec.nodeName && "resourceClaims" in pod.spec ? namedClaimsOf(readPod(pod).pod) : [];
    const pods = registry.store.of<PodObject>("Pod");
    const usersOf = pods.index(namedBy);
    const release = backlog(clock, (id: string) => {
      if (usersOf(id).length === 0 && this.#claims.get(id))
        registry.patch("ResourceClaim", addressOf(id), { status: { allocation: null } });
    });
    pods.listen((after, before) => after ?? namedBy(before).forEach(release));
  }

  /** Whether the node has devices for the pod's claims. */
  fits(pod: Pod, host: Host): boolean {
    return !pod.shape.resourceClaims || this.#choose(pod, host) !== undefined;
  }

  /** Gives the pod's claims their devices, and returns the pod as it is then stored. */
  allocate(object: PodObject, pod: Pod, host: Host): PodObject {
    const { resourceClaims: uses, namespace } = pod.shape;
    if (!uses) return object;
    const chosen = this.#choose(pod, host) ?? [];
    const statuses: object[] = [];
    for (const use of uses) {
      if (this.#claims.get(claimIdOf(pod, use) ?? "")?.value?.status.allocation) continue;
      const status = { allocation: allocationOf(chosen.shift() ?? [], host.name) };
      if (use.resourceClaimName) {
        this.registry.patch("ResourceClaim", { namespace, name: use.resourceClaimName }, { status });
        continue;
      }
      const address = { namespace, name: use.resourceClaimTemplateName ?? "" };
      const template = this.registry.find<KubeObject & { spec: { spec: object } }>("ResourceClaimTemplate", address);
      const metadata = { namespace, generateName: `${object.metadata.name}-`, ownerReferences: [referenceTo(object)] };
      const claim = { apiVersion: "resource.k8s.io/v1", metadata, spec: template?.spec.spec, status };
      statuses.push({ name: use.name, resourceClaimName: this.registry.create("ResourceClaim", claim).metadata.name });
    }
    return this.registry.patch("Pod", object.metadata, { status: { resourceClaimStatuses: statuses } }, "status");
  }

  #choose(pod: Pod, host: Host): UsableDevice[][] | undefined {
    const { shape } = this.#view.pod(pod);
    if (shape.unplaceable !== undefined || pinRefusal(shape, host.labels)) return undefined;
    const { name, labels, allocatable } = host;
    const node = memo(
      this.#nodes,
      host,
      (): Node => ({
        name,
        labels,
        allocatable,
        capacity: allocatable,
        taints: [],
        phase: "running",
      }),
    );
    const { devices = NO_DEVICES, deviceAllocations } = this.#view.node(node, false);
    const allocator = DeviceAllocator.of(devices);
    return allocator.allocate(shape.deviceClaims ?? [], allocator.usageOf(deviceAllocations));
  }
}

function allocationOf(chosen: readonly UsableDevice[], nodeName: string): object {
  const results = chosen.map(({ device: { id, driver }, consumed }) => ({
    ...{ driver, pool: id.slice(driver.length + 1, id.lastIndexOf("/")), device: id.slice(id.lastIndexOf("/") + 1) },
    consumedCapacity:
      consumed && Object.fromEntries(Object.entries(consumed).map(([name, amount]) => [name, `${amount}m`])),
  }));
  const matchFields = [{ key: NODE_NAME_FIELD, operator: "In", values: [nodeName] }];
  return { devices: { results }, nodeSelector: { nodeSelectorTerms: [{ matchFields }] } };
}
