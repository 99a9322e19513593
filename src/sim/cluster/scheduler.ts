import { podGroupOf } from "../../api/gang.js";
import { readNode } from "../../api/node/record.js";
import { readPod } from "../../api/pod/record.js";
import { isFinished } from "../../api/pod/status.js";
import { withStableLabels } from "../../api/selector.js";
import { refusal } from "../../check/filter.js";
import type { Host } from "../../check/host.js";
import { Layout } from "../../check/layout.js";
import { setCondition } from "../../kube/conditions.js";
import { keyOf } from "../../kube/key.js";
import { InputError } from "../../model/errors.js";
import type { Labels } from "../../model/labels.js";
import { NODE_NAME_FIELD, type Pod, type PodShape } from "../../model/pod.js";
import type { Random } from "../../model/random.js";
import { selectorOf } from "../../model/requirement.js";
import { CORDON_TAINT, RESERVED_TAINT_KEY } from "../../model/taint.js";
import type { VirtualClock } from "../clock.js";
import type { NodeObject, PodObject } from "../objects.js";
import { backlog } from "./backlog.js";
import { waitsForGang } from "./gang-permit.js";
import type { Registry } from "./registry.js";
import { ResourceClaims } from "./resource-claims.js";
import { score } from "./score.js";
import { CLAIM, VOLUME, Volumes } from "./volumes.js";

const UNSCHEDULABLE = { type: "PodScheduled", status: "False", reason: "Unschedulable" } as const;

/** A filter that the controller knows nothing of. It gives its reason for refusing a pod. */
type Plugin = (pod: Pod) => string | undefined;

/** kube-scheduler, with the filters of `check/`. It doesn't preempt. */
export class Scheduler {
  #plugin: Plugin = () => undefined;
  readonly #namespaces = new Map<string, Labels>();
  readonly #layout: Layout;
  /** By pod id. */
  readonly #pods = new Map<string, Pod>();
  readonly #pending = new Set<string>();
  /** Pending pods that no change since their last try could help. */
  readonly #parked = new Set<string>();
  readonly #steered = new Map<PodShape, Map<string, PodShape>>();
  readonly #volumes: Volumes;
  readonly #wake: (key: undefined) => void;
  readonly #claims: ResourceClaims;

  constructor(
    private readonly registry: Registry,
    clock: VirtualClock,
    private readonly random: Random,
  ) {
    const empty = { pools: [], nodes: [], pods: [], daemonSets: [], podDisruptionBudgets: [], limits: {} };
    this.#layout = new Layout({ ...empty, namespaces: this.#namespaces }, "scheduler");
    this.#wake = backlog(clock, () => this.#schedule());
    this.#claims = new ResourceClaims(registry, clock, () => this.#retry(({ resourceClaims }) => !!resourceClaims));
    const { store } = registry;
    this.#volumes = new Volumes(registry);
    store.of("PodGroup").listen(() => this.#retry());
    store
      .of("Namespace")
      .listen((after) => after && this.#namespaces.set(after.metadata.name, after.metadata.labels ?? {}));
    store.of<PodObject>("Pod").listen((after, before) => this.#podChanged(after, before));
    const reread = (): void => {
      for (const id of [...this.#parked]) {
        const pod = store.of<PodObject>("Pod").objects.get(id);
        this.#remove(id);
        this.#podChanged(pod, undefined);
      }
    };
    for (const kind of [CLAIM, VOLUME]) store.of(kind).listen(reread);
    store.of<NodeObject>("Node").listen((after, before) => {
      const same = after?.spec === before?.spec && after?.metadata.labels === before?.metadata.labels;
      if (same && after?.status?.allocatable === before?.status?.allocatable) return;
      if (before) this.#layout.removeNode(before.metadata.name);
      if (after) this.#addNode(after, registry.podsOn(after.metadata.name));
      this.#retry();
    });
  }

  setPlugin(plugin: Plugin): void {
    this.#plugin = plugin;
    this.#retry();
  }

  #addNode(node: NodeObject, residents: readonly PodObject[]): void {
    const { metadata, taints, unschedulable, allocatable } = readNode(node);
    const all = unschedulable ? [...taints, CORDON_TAINT] : taints;
    const { name, labels } = metadata;
    const volumeLimits = this.#volumes.limitsOf(name);
    const host = this.#layout.addNode({
      name,
      labels: withStableLabels(labels),
      taints: all,
      allocatable,
      volumeLimits,
    });
    for (const resident of residents) {
      const pod = this.#pods.get(keyOf(resident.metadata));
      if (pod) this.#layout.bind(pod, host);
    }
  }

  #podChanged(after: PodObject | undefined, before: PodObject | undefined): void {
    const finished = after !== undefined && isFinished(after);
    const same = after?.spec === before?.spec && after?.metadata.labels === before?.metadata.labels;
    if (same && !finished && after?.metadata.deletionTimestamp === before?.metadata.deletionTimestamp) return;
    if (before) this.#remove(keyOf(before.metadata));
    const pod = after && this.#read(after);
    if (!pod) return;
    this.#pods.set(pod.id, pod);
    const host = this.#layout.hosts.get(pod.nodeName ?? "");
    if (host) {
      this.#layout.bind(pod, host);
      this.#retry(({ affinity, spreads }) => affinity.length + spreads.length > 0);
    } else if (pod.nodeName === undefined) {
      this.#pending.add(pod.id);
      this.#wake(undefined);
    }
  }

  #remove(id: string): void {
    const pod = this.#pods.get(id);
    const host = this.#layout.hosts.get(pod?.nodeName ?? "");
    this.#pods.delete(id);
    this.#pending.delete(id);
    this.#parked.delete(id);
    if (!pod || !host) return;
    this.#layout.unbind(pod, host);
    this.#retry();
  }

  /** The model leaves out the tolerations of reservations and a DaemonSet pod's pin, which a scheduler must see. */
  #read(object: PodObject): Pod | undefined {
    try {
      const record = readPod(object);
      const { reservations, finished, gated, daemonNode } = record;
      if (finished || gated) return undefined;
      const pod = this.#volumes.resolve(record);
      if (daemonNode && !pod.nodeName)
        return { ...pod, shape: { ...pod.shape, nodeAffinity: [selectorOf({ [NODE_NAME_FIELD]: daemonNode })] } };
      if (reservations.length === 0 || pod.nodeName) return pod;
      const shapes = this.#steered.get(pod.shape) ?? new Map<string, PodShape>();
      const added = reservations.map((value) => ({ key: RESERVED_TAINT_KEY, operator: "Equal" as const, value }));
      const shape = shapes.get(reservations.join()) ?? {
        ...pod.shape,
        tolerations: [...pod.shape.tolerations, ...added],
      };
      this.#steered.set(pod.shape, shapes.set(reservations.join(), shape));
      return { ...pod, shape };
    } catch (error) {
      if (error instanceof InputError) return undefined;
      throw error;
    }
  }

  #retry(mayGain?: (shape: PodShape) => boolean): void {
    for (const id of this.#parked) {
      const pod = this.#pods.get(id);
      if (pod && mayGain && !mayGain(pod.shape)) continue;
      this.#parked.delete(id);
      this.#pending.add(id);
      this.#wake(undefined);
    }
  }

  #schedule(): void {
    const pods = [...this.#pending].flatMap((id) => this.#pods.get(id) ?? []);
    this.#pending.clear();
    const hopeless = new Set<PodShape>();
    for (const pod of pods.sort((a, b) => b.shape.priority - a.shape.priority)) {
      const object = this.registry.store.of<PodObject>("Pod").objects.get(pod.id);
      if (!object) continue;
      if (waitsForGang(pod, this.#pods.values(), this.#layout, this.registry)) {
        this.#parked.add(pod.id);
        continue;
      }
      const message = this.#plugin(pod);
      const host = message !== undefined || hopeless.has(pod.shape) ? undefined : this.#bestHost(pod);
      if (host) {
        hopeless.clear();
        this.#volumes.provision(object, host.labels);
        this.registry.bind(this.#claims.allocate(object, pod, host), host.name);
        if (podGroupOf(pod)) this.#retry();
        continue;
      }
      if (message === undefined) hopeless.add(pod.shape);
      this.#parked.add(pod.id);
      const conditions = setCondition(
        object.status?.conditions,
        { ...UNSCHEDULABLE, message },
        this.registry.clock.now(),
      );
      if (conditions !== object.status?.conditions)
        this.registry.patch("Pod", object.metadata, { status: { conditions } }, "status");
    }
  }

  #bestHost(pod: Pod): Host | undefined {
    let best: Host | undefined;
    let highest = Number.NEGATIVE_INFINITY;
    for (const host of this.#layout.hosts.values()) {
      if (refusal(this.#layout, pod, host) || !this.#claims.fits(pod, host)) continue;
      // Scores are whole percentages, and chance breaks their ties.
      const points = Math.round(100 * score(this.#layout, pod, host)) + this.random();
      if (points > highest) [best, highest] = [host, points];
    }
    return best;
  }
}
