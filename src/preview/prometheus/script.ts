/** Turns the lives of pods into the workloads that a replay starts with, and the entries of its Timeline. */
import { timestamp } from "../../kube/conditions.js";
import { formatDuration, SECOND } from "../../model/duration.js";
import { groupBy } from "../../model/group-by.js";
import { NODE_POOL } from "../../model/labels.js";
import { formatQuantity } from "../../model/quantity.js";
import type { PodSpec, Workload } from "../../sim/objects.js";
import { RUN_FOR_ANNOTATION } from "../../sim/pod-runner.js";
import {
  keyOfManifest,
  leanTemplate,
  type Manifest,
  resized,
  type Template,
  templateOf,
  withRevision,
  withSpec,
} from "../../sim/replay/manifests.js";
import type { EntryInput } from "../../sim/replay/timeline.js";
import type { Described } from "../replay/trial.js";
import { isDaemon, periodOf } from "./actual.js";
import { timeAt } from "./client.js";
import { asMetricLabel, type PastNode } from "./fleet.js";
import { extentOf, type Lives, type Period, type PodLife, workloadKeyOf } from "./lives.js";

const RESOURCES = ["cpu", "memory", "ephemeral-storage", "hugepages-2Mi", "hugepages-1Gi"];

export interface Script {
  /** The workloads and the running pods at the start. */
  readonly objects: readonly Manifest[];
  readonly entries: readonly EntryInput[];
  /** The workloads that today's cluster says nothing of. */
  readonly unknown: ReadonlySet<string>;
}

/** `successors` has the pods that were evicted. A pod and its successors are one demand. */
export function scriptOf(
  lives: Lives,
  nodes: readonly PastNode[],
  successors: ReadonlyMap<PodLife, PodLife | undefined>,
  today: Described,
): Script {
  const writer = new Writer(lives, nodes, today);
  const later = new Set(successors.values());
  for (const [key, pods] of groupBy(
    lives.pods.toSorted((a, b) => a.from - b.from),
    workloadKeyOf,
  )) {
    const desired = lives.replicas.get(key);
    if (pods.some(isDaemon)) writer.addDaemonSet(pods);
    else if (desired) writer.addReplicas(pods, desired);
    else {
      for (const pod of pods.filter((each) => !later.has(each))) {
        let last = pod;
        for (let next = successors.get(pod); next; next = successors.get(next)) last = next;
        writer.addSingle(pod, last);
      }
    }
  }
  return writer.script();
}

class Writer {
  readonly #objects: Manifest[] = [];
  readonly #entries: (Omit<EntryInput, "at"> & { readonly atMs: number })[] = [];
  readonly #unknown = new Set<string>();
  readonly #period: Period;
  readonly #nodes: ReadonlyMap<string | undefined, PastNode>;
  readonly #startNodes: ReadonlySet<string | undefined>;
  readonly #today = new Map<string, Manifest>();
  /** Today's templates, by `namespace/name` of a pod, of its workload, and of that name less its generated end. */
  readonly #alike = new Map<string, Template>();
  readonly #resources: ReadonlyMap<string, string>;
  readonly #names = new Set<string>();

  constructor(
    private readonly lives: Lives,
    nodes: readonly PastNode[],
    { demand, snapshot }: Described,
  ) {
    this.#period = periodOf(lives.grid);
    this.#nodes = new Map(nodes.map((node) => [node.name, node]));
    this.#startNodes = new Set(nodes.flatMap(({ name, life }) => (this.#isThereAtStart(life) ? name : [])));
    for (const manifest of [...demand.manifests, ...demand.revised]) {
      this.#today.set(keyOfManifest(manifest), manifest);
      const template = templateOf(manifest);
      const { namespace = "default", name } = manifest.metadata;
      if (!template || manifest.kind === "DaemonSet") continue;
      // Its claims are its own, and no like workload's.
      const volumes = template.spec.volumes?.filter(({ persistentVolumeClaim }) => !persistentVolumeClaim);
      this.#alike.set(`${namespace}/${stemOf(name)}`, { ...template, spec: { ...template.spec, volumes } });
      this.#alike.set(`${namespace}/${name}`, template);
    }
    for (const { workload, name, template } of demand.residents)
      this.#alike.set(`${workload.metadata.namespace ?? "default"}/${name}`, template);
    const sizes = [...snapshot.nodes, ...snapshot.pools.flatMap(({ instanceTypes }) => instanceTypes)];
    const names = new Set([...RESOURCES, ...sizes.flatMap(({ allocatable }) => Object.keys(allocatable))]);
    this.#resources = new Map([...names].map((name) => [asMetricLabel(name), name]));
  }

  script(): Script {
    const entries = this.#entries
      .sort((a, b) => a.atMs - b.atMs)
      .map(({ atMs, ...entry }) => ({ at: formatDuration(atMs), ...entry }));
    return { objects: this.#objects, entries, unknown: this.#unknown };
  }

  /** Today's DaemonSets stand for the whole time. One that the input lacks is made from its pods, if it still runs. */
  addDaemonSet(pods: readonly PodLife[]): void {
    const running = pods.filter(({ to, node }) => to === Infinity && this.#nodes.has(node));
    const pod = running.at(-1);
    if (pod?.owner?.kind !== "DaemonSet" || this.#today.has(workloadKeyOf(pod))) return;
    const values = [...new Set(running.map(({ node }) => this.#nodes.get(node)?.pool))];
    const nodeSelectorTerms = [{ matchExpressions: [{ key: NODE_POOL, operator: "In", values }] }];
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
    const spec = { containers: [], affinity, tolerations: [{ operator: "Exists" }] } as PodSpec;
    this.#objects.push(workload("DaemonSet", pod.namespace, pod.owner.name, this.#templateOf(pod, { spec })));
  }

  /** A workload with a desired count, which no eviction changes. Its template is that of the revision which appeared last. */
  addReplicas(pods: readonly PodLife[], desired: Float32Array): void {
    const { grid } = this.lives;
    const [first] = extentOf(grid);
    const arrivals = groupBy(pods, (pod) => pod.first);
    let before: Level | undefined;
    for (const level of levelsOf(pods, desired, grid)) {
      const { step, replicas, revision } = level;
      const isNew = revision.key !== before?.revision.key;
      const { namespace, workload: { kind = "", name = "" } = {} } = revision.pod;
      // The creation of a pod gives the time of a change to the second.
      const cause = isNew || replicas > (before?.replicas ?? 0) ? arrivals.get(step)?.[0] : undefined;
      const likely = cause?.from ?? timeAt(grid, step) - (grid.stepMs + grid.scrapeMs) / 2;
      const at = Math.max(likely, timeAt(grid, step - 1) - grid.scrapeMs / 2 + SECOND);
      if (step === first) this.#start(this.#replicated(revision.pod, replicas), pods);
      else if (isNew) this.#enter(at, { apply: { ...this.#replicated(revision.pod, replicas) } });
      else this.#enter(at, { scale: `${kind}/${name}`, namespace, replicas });
      before = level;
    }
  }

  /** A pod of a Job, of another controller or of none. `last` is the last of its successors, or the pod itself. */
  addSingle(pod: PodLife, last: PodLife): void {
    if (last.to <= this.#period.from || pod.from >= this.#period.to) return;
    const { namespace, owner } = pod;
    const kind = owner?.kind === "Job" || last.finished ? "Job" : owner ? "ReplicaSet" : "Pod";
    let name = pod.name;
    for (let serial = 2; this.#names.has(`${namespace}/${name}`); serial++) name = `${pod.name}-${serial}`;
    this.#names.add(`${namespace}/${name}`);
    const known = [pod.name, owner?.name, stemOf(owner?.name ?? pod.name)].map((each) =>
      this.#alike.get(`${namespace}/${each}`),
    );
    const template = this.#templateOf(pod, known.find(Boolean));
    const isResident = pod.from <= this.#period.from;
    // The time that it waited for a node is no part of its work, nor is the work that an eviction threw away.
    const runMs = last.to - (isResident && last === pod ? pod.from : (last.boundAt ?? last.from));
    const finishes = kind === "Job" && Number.isFinite(runMs) && last.node !== undefined;
    const annotations = {
      ...template.metadata?.annotations,
      [RUN_FOR_ANNOTATION]: finishes ? formatDuration(Math.max(runMs, SECOND)) : undefined,
    };
    const metadata = { ...template.metadata, annotations } as Template["metadata"];
    const manifest =
      kind === "Pod"
        ? { apiVersion: "v1", kind, metadata: { ...metadata, name, namespace }, spec: template.spec }
        : resized(workload(kind, namespace, name, { ...template, metadata }), 1);
    if (isResident) this.#start(manifest, [{ ...pod, name }]);
    else this.#enter(pod.from, { apply: { ...manifest } });
    if (!finishes) this.#enter(last.to, { delete: `${kind}/${name}`, namespace });
  }

  #replicated(pod: PodLife, replicas: number): Manifest {
    const { kind = "", name = "" } = pod.workload ?? {};
    const today = this.#today.get(workloadKeyOf(pod));
    const { strategy, updateStrategy, volumeClaimTemplates: claims } = (today?.spec ?? {}) as Workload["spec"];
    const made = workload(kind, pod.namespace, name, this.#templateOf(pod, today && templateOf(today)));
    const volumeClaimTemplates = claims?.map(({ metadata: { name }, spec }) => ({ metadata: { name }, spec }));
    return withRevision(withSpec(made, { replicas, strategy, updateStrategy, volumeClaimTemplates }), pod.owner?.name);
  }

  /** Adds the workload, and those of its pods that run at the start. */
  #start(manifest: Manifest, pods: readonly PodLife[]): void {
    const {
      kind,
      metadata: { name, namespace },
    } = manifest;
    const { from } = this.#period;
    const running = pods.filter(
      (pod) => this.#isThereAtStart(pod) && (pod.boundAt ?? 0) <= from && this.#startNodes.has(pod.node),
    );
    if (kind !== "Pod" || running.length === 0) this.#objects.push(manifest);
    const { metadata, spec } = templateOf(manifest) ?? (manifest as unknown as Template);
    const { replicas = 1, volumeClaimTemplates = [] } = manifest.spec as Workload["spec"];
    for (const pod of running.sort((a, b) => b.last - a.last).slice(0, replicas)) {
      const own = volumeClaimTemplates.map(({ metadata: { name } }) => ({
        name,
        persistentVolumeClaim: { claimName: `${name}-${pod.name}` },
      }));
      const volumes = [...(spec.volumes ?? []).filter(({ name }) => !own.some((each) => each.name === name)), ...own];
      const ownerReferences =
        kind === "Pod" ? undefined : [{ apiVersion: manifest.apiVersion ?? "", kind, name, uid: "", controller: true }];
      this.#objects.push({
        apiVersion: "v1",
        kind: "Pod",
        metadata: { ...metadata, name: pod.name, namespace, ownerReferences, creationTimestamp: timestamp(pod.from) },
        spec: { ...spec, nodeName: pod.node, volumes: volumes.length > 0 ? volumes : undefined },
      });
    }
  }

  #isThereAtStart({ from, to }: Period): boolean {
    return from <= this.#period.from && to > this.#period.from;
  }

  #enter(at: number, entry: Omit<EntryInput, "at">): void {
    const atMs = Math.max(at - this.#period.from, 0);
    if (atMs <= this.#period.to - this.#period.from - SECOND) this.#entries.push({ atMs, ...entry });
  }

  /** Today's constraints with the requests of that time. A pod of no known workload keeps to a tainted pool that it ran in. */
  #templateOf(pod: PodLife, known: Template | undefined): Template {
    if (!known) this.#unknown.add(`${pod.namespace}/${stemOf(pod.workload?.name ?? pod.name)}`);
    const { taints = [], pool = "" } = this.#nodes.get(pod.node) ?? {};
    const tolerations = taints.map(({ key }) => ({ key, operator: "Exists" as const }));
    const pinned = taints.length > 0 ? { tolerations, nodeSelector: { [NODE_POOL]: pool } } : {};
    const { metadata, spec } = leanTemplate(known ?? { spec: { containers: [], ...pinned } });
    const containers = Object.entries(pod.requests).map(([name, amounts]) => {
      const requests = Object.entries(amounts).flatMap(([label, amount]) => {
        const resource = this.#resources.get(label);
        return resource
          ? [[resource, formatQuantity(resource, Math.round(amount * (resource === "cpu" ? 1000 : 1)))]]
          : [];
      });
      return {
        ...spec.containers.find((each) => each.name === name),
        name,
        resources: { requests: Object.fromEntries(requests) },
      };
    });
    return { metadata, spec: { ...spec, containers: containers.length > 0 ? containers : [{ name: "main" }] } };
  }
}

/** An unbroken time for which some pod had one controller and one size. */
interface RevisionSpan {
  readonly key: string;
  readonly pod: PodLife;
  readonly first: number;
  last: number;
}

/** What a workload asks for from one step on. */
interface Level {
  readonly step: number;
  readonly replicas: number;
  readonly revision: RevisionSpan;
}

/** Each change of a workload. Its count is capped by the pods that were seen, since a quota may have kept the rest from being made. */
function levelsOf(pods: readonly PodLife[], desired: Float32Array, grid: Lives["grid"]): Level[] {
  const [first, last] = extentOf(grid);
  const seen = new Int32Array(grid.steps + 2);
  for (const pod of pods) for (let step = pod.first; step <= pod.last; step++) seen[step] = (seen[step] ?? 0) + 1;
  const revisions = revisionsOf(pods);
  const levels: Level[] = [];
  for (let step = first, stated = Infinity; step <= last; step++) {
    if (!Number.isNaN(desired[step])) stated = desired[step] ?? 0;
    const before = levels.at(-1);
    const replicas = Math.min(stated, Math.max(seen[step] ?? 0, seen[step + 1] ?? 0));
    const revision = revisions.findLast((each) => each.first <= step && step <= each.last) ?? before?.revision;
    if (revision && (replicas !== before?.replicas || revision.key !== before.revision.key))
      levels.push({ step, replicas, revision });
  }
  return levels;
}

/** In the order of their start. The pods must be in that of their creation. */
function revisionsOf(pods: readonly PodLife[]): RevisionSpan[] {
  const revisions: RevisionSpan[] = [];
  const open = new Map<string, RevisionSpan>();
  for (const pod of pods) {
    const sizes = Object.entries(pod.requests).map(([name, amounts]) => [name, Object.entries(amounts).sort()]);
    const key = `${pod.owner?.name} ${sizes.sort()}`;
    const known = open.get(key);
    if (known && pod.first <= known.last + 1) known.last = Math.max(known.last, pod.last);
    else revisions.push(open.set(key, { key, pod, first: pod.first, last: pod.last }).get(key) as RevisionSpan);
  }
  return revisions;
}

function workload(kind: string, namespace: string, name: string, template: Template): Manifest {
  return {
    apiVersion: kind === "Job" ? "batch/v1" : "apps/v1",
    kind,
    metadata: { name, namespace },
    spec: { template },
  };
}

/** A name less the end that a CronJob or `generateName` gave it. */
function stemOf(name: string): string {
  return name.replace(/-(\d+|[a-z0-9]{5})$/, "");
}
