/** Reads from kube-state-metrics when each pod and node came and went. */
import { MINUTE, SECOND } from "../../model/duration.js";
import { InputError } from "../../model/errors.js";
import type { Labels } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Owner } from "../../model/pod.js";
import { type Grid, type Prometheus, type Reading, timeAt } from "./client.js";

/** The steps to choose from. A week is read at five minutes. */
const STEPS_MS = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * SECOND);
const MOST_STEPS = 2016;
const POD = "namespace,pod,uid";
const EXPORTER = "it comes from kube-state-metrics, which Prometheus has to scrape";

/** The desired replicas of each kind of workload: its metric, and the label that holds its name. */
const REPLICAS = {
  Deployment: ["kube_deployment_spec_replicas", "deployment"],
  StatefulSet: ["kube_statefulset_replicas", "statefulset"],
  ReplicaSet: ["kube_replicaset_spec_replicas", "replicaset"],
} as const;

export interface Period {
  readonly from: number;
  readonly to: number;
}

export interface Life {
  /** The first and last steps at which the metrics show it. */
  first: number;
  last: number;
  from: number;
  /** Infinity if it is there at the end. */
  to: number;
}

export interface PodLife extends Life {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  /** Its controller, and the one above that where it is a Deployment. */
  readonly owner?: Owner;
  workload?: Owner;
  node?: string;
  boundAt?: number;
  /** It ran to its end, well or not. */
  finished?: boolean;
  /** By container, and then by the resource's name as a label spells it. CPU is in cores. */
  readonly requests: Record<string, Record<string, number>>;
}

export interface NodeLife extends Life {
  readonly name: string;
  /** By their names as a metric spells them, less `label_`. */
  labels: Labels;
  /** Its CPU in cores, and its memory. */
  readonly capacity: Record<string, number>;
}

/** A grid, and which of its steps have data. */
export interface ScrapeCoverage extends Grid {
  readonly scrapeMs: number;
  /** Runs of steps with no data. Nothing is taken to change during one. */
  readonly gaps: readonly { readonly first: number; readonly last: number }[];
}

export interface Lives {
  readonly grid: ScrapeCoverage;
  readonly pods: readonly PodLife[];
  readonly nodes: readonly NodeLife[];
  /** By a workload's key, its desired replicas at each step. NaN is unknown. */
  readonly replicas: ReadonlyMap<string, Float32Array>;
}

/** The largest value in each window, with the copies of several scrapers merged. */
export function peakOf(metric: string, by: string, matchers?: string): Reading {
  return { metric, matchers, query: (series, window) => `max by (${by}) (max_over_time(${series}${window}))` };
}

/** The steps to read a period at. They cover only the part of it that has data, and are no shorter than a scrape. */
export async function gridOf(prometheus: Prometheus, { from, to }: Period): Promise<ScrapeCoverage> {
  const nice = (ms: number): number => STEPS_MS.find((step) => step >= ms) ?? Math.max(...STEPS_MS);
  const probe = aligned(from, to, nice(Math.max((to - from) / MOST_STEPS, Math.min((to - from) / 3, 15 * MINUTE))));
  const scrapes: Reading = {
    metric: "kube_node_info",
    query: (series, window) => `max(count_over_time(${series}${window}))`,
  };
  let most = 0;
  await prometheus.eachStep(scrapes, { ...probe, steps: probe.steps + 1 }, () => (_, count) => {
    most = Math.max(most, count);
  });
  if (most === 0) throw prometheus.lacks(scrapes, aligned(from, to, SECOND), EXPORTER);
  const scrapeMs = nice(probe.stepMs / most);
  return { ...aligned(from, to, nice(Math.max(scrapeMs, (to - from) / MOST_STEPS))), scrapeMs, gaps: [] };
}

/** Mimir moves a query's times to multiples of its step, so they are asked for as such. */
export function aligned(from: number, to: number, stepMs: number): Grid {
  const start = Math.ceil(from / stepMs) * stepMs;
  return { start, stepMs, steps: Math.max(Math.floor((to - start) / stepMs), 0) };
}

export async function readLives(prometheus: Prometheus, period: Period): Promise<Lives> {
  const asked = await gridOf(prometheus, period);
  const [hasPods, hasBoundPods] = [new Set<number>(), new Set<number>()];
  const pods = await readPods(prometheus, asked, (step, isBound) => {
    hasPods.add(step);
    if (isBound) hasBoundPods.add(step);
  });
  const { nodes, hasNodes } = await readNodes(prometheus, asked);
  const grid = withGaps(asked, (step) => hasPods.has(step) && (hasNodes.has(step) || !hasBoundPods.has(step)));
  const find = (labels: Labels): PodLife | undefined => pods.get(idOf(labels));
  const stamp = async (metric: string, set: (pod: PodLife, at: number) => void): Promise<boolean> =>
    prometheus.eachSeries(peakOf(metric, POD), grid, (labels, seconds) => {
      const pod = find(labels);
      if (pod) set(pod, seconds * SECOND);
    });

  const phases = peakOf("kube_pod_status_phase", POD, 'phase=~"Succeeded|Failed"');
  await prometheus.eachStep({ ...phases, query: (...parts) => `${phases.query(...parts)} > 0` }, grid, (labels) => {
    const pod = find(labels);
    return pod && ((step) => Object.assign(pod, { finished: true, last: Math.min(pod.last, step) }));
  });
  for (const life of [...pods.values(), ...nodes]) place(life, grid);
  await stamp("kube_pod_created", (pod, at) => beganAt(pod, at, grid));
  await stamp("kube_pod_completion_time", (pod, at) => {
    if (pod.finished && at > pod.from) pod.to = Math.min(at, Number.isFinite(pod.to) ? timeAt(grid, pod.last) : at);
  });
  if (!(await stamp("kube_pod_status_scheduled_time", (pod, at) => Object.assign(pod, { boundAt: at }))))
    throw prometheus.lacks({ metric: "kube_pod_status_scheduled_time" }, grid, EXPORTER);
  const requests = peakOf("kube_pod_container_resource_requests", `${POD},container,resource`);
  const hasRequests = await prometheus.eachSeries(requests, grid, (labels, amount) => {
    const { container = "", resource = "" } = labels;
    const all = find(labels)?.requests ?? {};
    all[container] = { ...all[container], [resource]: amount };
  });
  if (!hasRequests) throw prometheus.lacks(requests, grid, EXPORTER);
  await dateNodes(prometheus, nodes, grid);
  return { grid, pods: [...pods.values()], nodes, replicas: await readReplicas(prometheus, grid, pods.values()) };
}

/** The nodes alone, for the bill. */
export async function readNodeLives(prometheus: Prometheus, period: Period): Promise<Lives> {
  const asked = await gridOf(prometheus, period);
  const { nodes, hasNodes } = await readNodes(prometheus, asked);
  const grid = withGaps(asked, (step) => hasNodes.has(step));
  for (const node of nodes) place(node, grid);
  await dateNodes(prometheus, nodes, grid);
  return { grid, nodes, pods: [], replicas: new Map() };
}

/** The first and last steps that have data. */
export function extentOf({ steps, gaps }: ScrapeCoverage): [first: number, last: number] {
  const [head, tail] = [gaps[0], gaps.at(-1)];
  return [head?.first === 0 ? head.last + 1 : 0, tail?.last === steps ? tail.first - 1 : steps];
}

/** By pod, with the workload of each. `onSeen` is told of each step at which a pod is there. */
export async function readPods(
  prometheus: Prometheus,
  grid: Grid,
  onSeen?: (step: number, isBound: boolean) => void,
): Promise<Map<string, PodLife>> {
  const pods = new Map<string, PodLife>();
  const info = peakOf("kube_pod_info", `${POD},node,created_by_kind,created_by_name`);
  await prometheus.eachStep(info, grid, (labels) => {
    const { namespace = "", pod: name = "", uid = "", node, created_by_kind: kind, created_by_name: owned } = labels;
    const owner = kind && owned && kind !== "<none>" ? { kind, name: owned } : undefined;
    const pod = memo(pods, idOf(labels), () => ({
      ...unseen(),
      namespace,
      name,
      uid,
      owner,
      workload: owner,
      requests: {},
    }));
    pod.node ||= node;
    return (step) => {
      seen(pod, step);
      onSeen?.(step, Boolean(node));
    };
  });
  if (pods.size === 0) throw prometheus.lacks(info, grid, EXPORTER);
  const owners = peakOf("kube_replicaset_owner", "namespace,replicaset,owner_kind,owner_name");
  const deployments = new Map<string, Owner>();
  const hasOwners = await prometheus.eachSeries(
    owners,
    grid,
    ({ namespace, replicaset, owner_kind: kind, owner_name: name }) => {
      if (kind === "Deployment" && name) deployments.set(`${namespace}/${replicaset}`, { kind, name });
    },
  );
  for (const pod of pods.values()) {
    if (pod.owner?.kind !== "ReplicaSet") continue;
    if (!hasOwners) throw prometheus.lacks(owners, grid, EXPORTER);
    pod.workload = deployments.get(`${pod.namespace}/${pod.owner.name}`) ?? pod.owner;
  }
  return pods;
}

/** Such as `Deployment shop/web`. */
export function workloadKeyOf({ workload, namespace, name }: PodLife): string {
  return `${workload?.kind ?? "Pod"} ${namespace}/${workload?.name ?? name}`;
}

function idOf({ namespace, pod, uid = "" }: Labels): string {
  return `${namespace}/${pod} ${uid}`;
}

function unseen(): Life {
  return { first: Infinity, last: -Infinity, from: 0, to: 0 };
}

function seen(life: Life, step: number): void {
  life.first = Math.min(life.first, step);
  life.last = Math.max(life.last, step);
}

async function readNodes(
  prometheus: Prometheus,
  grid: ScrapeCoverage,
): Promise<{ nodes: NodeLife[]; hasNodes: Set<number> }> {
  const seenAt = new Map<string, number[]>();
  const hasNodes = new Set<number>();
  await prometheus.eachStep(peakOf("kube_node_info", "node"), grid, ({ node = "" }) => (step) => {
    memo(seenAt, node, () => []).push(step);
    hasNodes.add(step);
  });
  // A cloud may give a new node the name of one that has gone, so an absence while others are seen ends a life.
  const nodes = [...seenAt].flatMap(([name, steps]) => {
    const lives: NodeLife[] = [];
    for (const step of steps) {
      const last = lives.at(-1)?.last;
      const missed = last === undefined ? 0 : range(last + 1, step).filter((each) => hasNodes.has(each)).length;
      if (last === undefined || missed * grid.stepMs > 2 * grid.scrapeMs)
        lives.push({ ...unseen(), name, labels: {}, capacity: {} });
      seen(lives.at(-1) as NodeLife, step);
    }
    return lives;
  });
  return { nodes, hasNodes };
}

/** Gives each node its time of creation, its labels and its size, as they were at its last step. */
async function dateNodes(prometheus: Prometheus, nodes: readonly NodeLife[], grid: ScrapeCoverage): Promise<void> {
  const byName = new Map<string | undefined, NodeLife[]>();
  for (const node of nodes) memo(byName, node.name, () => []).push(node);
  const read = (reading: Reading, set: (node: NodeLife, labels: Labels, value: number) => void): Promise<boolean> =>
    prometheus.eachStep(reading, grid, (labels) => {
      const lives = byName.get(labels.node ?? labels.node_name) ?? [];
      return (step, value) => {
        for (const node of lives) if (step === node.last) set(node, labels, value);
      };
    });
  await read(peakOf("kube_node_created", "node"), (node, _, seconds) => beganAt(node, seconds * SECOND, grid));
  const size = peakOf("kube_node_status_capacity", "node,resource", 'resource=~"cpu|memory"');
  await read(size, (node, { resource = "" }, amount) => Object.assign(node.capacity, { [resource]: amount }));
  // kube-state-metrics exports a node's labels only if it is told to, but Karpenter and Dovetail export these themselves.
  const sold = peakOf(
    "karpenter_nodes_allocatable",
    "node_name,instance_type,zone,capacity_type,nodepool",
    'resource_type="cpu"',
  );
  await read(sold, (node, { instance_type, zone, capacity_type, nodepool }) => {
    const known = {
      node_kubernetes_io_instance_type: instance_type,
      topology_kubernetes_io_zone: zone,
      karpenter_sh_capacity_type: capacity_type,
      karpenter_sh_nodepool: nodepool,
    };
    node.labels = Object.fromEntries(Object.entries(known).filter(([, value]) => value)) as Labels;
  });
  const labelled: Reading = {
    metric: "kube_node_labels",
    query: (series, window) => `max_over_time(${series}${window})`,
  };
  await read(labelled, (node, labels) => {
    const own = Object.entries(labels).flatMap(([key, value]) =>
      key.startsWith("label_") ? [[key.slice(6), value]] : [],
    );
    node.labels = { ...node.labels, ...Object.fromEntries(own) };
  });
}

async function readReplicas(prometheus: Prometheus, grid: Grid, pods: Iterable<PodLife>): Promise<Lives["replicas"]> {
  const replicas = new Map<string, Float32Array>();
  const kinds = new Set<string | undefined>();
  for (const pod of pods) {
    if (!Object.hasOwn(REPLICAS, pod.workload?.kind ?? "")) continue;
    kinds.add(pod.workload?.kind);
    memo(replicas, workloadKeyOf(pod), () => new Float32Array(grid.steps + 1).fill(Number.NaN));
  }
  for (const [kind, [metric, label]] of Object.entries(REPLICAS).filter(([kind]) => kinds.has(kind))) {
    const reading: Reading = {
      metric,
      query: (series, window) => `max by (namespace,${label}) (last_over_time(${series}${window}))`,
    };
    const found = await prometheus.eachStep(reading, grid, (labels) => {
      const counts = replicas.get(`${kind} ${labels.namespace}/${labels[label]}`);
      return counts && ((step, count) => counts.fill(count, step, step + 1));
    });
    if (!found) throw prometheus.lacks(reading, grid, EXPORTER);
  }
  return replicas;
}

/** One empty step as short as a scrape is only jitter. */
function withGaps(grid: ScrapeCoverage, hasData: (step: number) => boolean): ScrapeCoverage {
  const runs: { first: number; last: number }[] = [];
  for (const step of range(0, grid.steps + 1).filter((each) => !hasData(each))) {
    const run = runs.at(-1);
    if (run?.last === step - 1) run.last = step;
    else runs.push({ first: step, last: step });
  }
  const gaps = runs.filter(
    ({ first, last }) => first === 0 || last === grid.steps || (last - first + 1) * grid.stepMs >= 2 * grid.scrapeMs,
  );
  const [first, last] = extentOf({ ...grid, gaps });
  if ((last - first) * grid.stepMs < MINUTE)
    throw new InputError("the metrics cover less than a minute of that time; see --since");
  return { ...grid, gaps };
}

/** Puts a life's ends midway between the scrapes that could have seen them. A gap is no end: the life lasts through it. */
function place(life: Life, grid: ScrapeCoverage): void {
  const { stepMs, scrapeMs, gaps } = grid;
  const following = gaps.find(({ first }) => first === life.last + 1);
  life.from = timeAt(grid, life.first) - (stepMs + scrapeMs) / 2;
  life.to = life.last >= extentOf(grid)[1] ? Infinity : timeAt(grid, life.last) - (stepMs - scrapeMs) / 2;
  if (!following) return;
  life.last = following.last;
  if (Number.isFinite(life.to)) life.to = timeAt(grid, following.last);
}

/** What began during a gap counts from the gap's end, as does the end of what it replaced. */
function beganAt(life: Life, at: number, grid: ScrapeCoverage): void {
  const gap = grid.gaps.find(({ first, last }) => first > 0 && last + 1 === life.first);
  life.from = gap ? Math.max(at, timeAt(grid, gap.last)) : at;
  life.to = Math.max(life.to, life.from + SECOND);
}

function range(from: number, below: number): number[] {
  return Array.from({ length: below - from }, (_, index) => from + index);
}
