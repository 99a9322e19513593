/**
 * `prometheus/` reads a cluster's past. This file makes of it the objects that `simulate` would otherwise
 * get from files, and the account of what really happened.
 */
import type { RawObject } from "../../api/list.js";
import { autoscalingAnnotations } from "../../api/object.js";
import { AUTOSCALER_KIND } from "../../api/workload/autoscaler.js";
import { timestamp } from "../../kube/conditions.js";
import { formatDuration } from "../../model/duration.js";
import { InputError } from "../../model/errors.js";
import type { CostSettings } from "../../model/objective.js";
import type { Actual, Gap } from "../../model/replay.js";
import { formatResources } from "../../model/resources.js";
import { counted, listed } from "../../report/terminal.js";
import { leanTemplate, type Manifest, SCALABLE_KINDS, type Template, templateOf } from "../../sim/replay/manifests.js";
import { nodePoolOf } from "../../sim/replay/restore.js";
import { TIMELINE_KIND } from "../../sim/replay/timeline.js";
import type { Described, Sourced } from "../replay/trial.js";
import { accountOf, evictionsOf, periodOf } from "./actual.js";
import { type Prometheus, timeAt } from "./client.js";
import { type Fleet, fleetOf, type PastNode, type Today } from "./fleet.js";
import { type Lives, type NodeLife, type Period, readLives, readNodeLives, type ScrapeCoverage } from "./lives.js";
import { scriptOf } from "./script.js";
import { readTotalUsage } from "./usage.js";

const SOURCE = "the history";
const DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class";

const LIMITS =
  "The metrics don't tell a pod's constraints, so those are today's, as are the pools, the DaemonSets and the prices. " +
  "They miss a pod that lived between two scrapes, and don't say why a node went: the actual evictions include those of " +
  "spot interruptions and upgrades, which the replay doesn't have.";

export interface HistoryRequest {
  readonly prometheus: Prometheus;
  readonly period: Period;
  /** The cluster as it is now, and the objects that describe it. */
  readonly today: Described;
  readonly objects: readonly Sourced[];
  readonly settings: CostSettings;
  readonly bootMs: number;
}

/** For the nodes alone. */
interface NodesRequest extends Omit<HistoryRequest, "objects" | "today"> {
  readonly today: Today;
}

export interface History {
  /** The cluster at the start, and a Timeline. No container's command or environment is in them. */
  readonly objects: readonly Sourced[];
  readonly actual: Actual;
  /** For each hour, the on-demand usage that no commitment covered. */
  readonly uncommitted: readonly number[];
}

export async function readHistory(request: HistoryRequest, notes: Set<string>): Promise<History> {
  const { prometheus, today, settings, bootMs } = request;
  const all = await readLives(prometheus, request.period);
  const fleet = checkedFleet(request, all, notes);
  const leftOut = new Set<string | undefined>([...fleet.outside, ...fleet.unpriced].map(({ name }) => name));
  const lives = { ...all, pods: all.pods.filter(({ node }) => !leftOut.has(node)) };
  const period = periodOf(lives.grid);
  const evictions = evictionsOf(lives, fleet.nodes);
  const script = scriptOf(lives, fleet.nodes, evictions, today);
  notes.add(`The history is read in steps of ${formatDuration(lives.grid.stepMs)}. ${LIMITS}`);
  if (script.unknown.size > 0)
    notes.add(
      `Workloads that today's cluster lacks (${script.unknown.size}) have no constraints: ${listed([...script.unknown], 3)}.`,
    );

  const spec = {
    start: timestamp(period.from),
    duration: formatDuration(period.to - period.from),
    entries: script.entries,
  };
  const timeline = { apiVersion: "dovetail.sh/v1alpha1", kind: TIMELINE_KIND, metadata: { name: "history" }, spec };
  const first = fleet.nodes.filter(({ life }) => life.from <= period.from && life.to > period.from);
  const scheme = today.snapshot.nodes.find(({ pool }) => pool)?.providerId?.replace(/(:\/\/|\.i-).*/, "$1");
  const objects = [
    ...settingOf(request),
    ...first.map((node) => nodeObject(node, scheme)),
    ...script.objects,
    timeline,
  ];
  const past = { nodes: fleet.nodes, pods: lives.pods, evicted: evictions.keys(), bootMs };
  const account = accountOf(past, period, today.snapshot.pools, settings);
  return {
    objects: objects.map((object) => ({ raw: JSON.parse(JSON.stringify(object)), source: SOURCE })),
    actual: {
      ...{ from: timestamp(period.from), to: timestamp(period.to), gaps: gapsOf(lives.grid) },
      ...account.outcome(period.to),
      stillWaiting: [],
      usage: await readTotalUsage(prometheus, all),
    },
    uncommitted: account.uncommittedByHour(period.to),
  };
}

/** For each hour, the on-demand usage that no commitment covered. It reads only the nodes. */
export async function readUncommitted(request: NodesRequest, notes: Set<string>): Promise<number[]> {
  const lives = await readNodeLives(request.prometheus, request.period);
  const { nodes } = checkedFleet(request, lives, notes);
  const period = periodOf(lives.grid);
  const past = { nodes, pods: [], evicted: [], bootMs: request.bootMs };
  return accountOf(past, period, request.today.snapshot.pools, request.settings).uncommittedByHour(period.to);
}

/** It notes the gaps, and the nodes that are left out or guessed. */
function checkedFleet({ prometheus, today }: NodesRequest, { nodes, grid }: Lives, notes: Set<string>): Fleet {
  const fleet = fleetOf(nodes, today);
  const remedy = "start kube-state-metrics with --metric-labels-allowlist=nodes=[*]";
  const some = (lives: readonly NodeLife[]): string => `${counted(lives.length, "node")}, such as ${lives[0]?.name},`;
  if (fleet.nodes.length === 0 && nodes.every(({ labels }) => !labels.node_kubernetes_io_instance_type))
    throw prometheus.lacks({ metric: "kube_node_labels that gives an instance type" }, grid, remedy);
  if (fleet.nodes.length === 0)
    throw new InputError(
      `${prometheus.name} has no node that is in a pool and has a known price; see --catalog and --region`,
    );
  if (fleet.outside.length > 0)
    notes.add(`${some(fleet.outside)} belonged to no pool. They and their pods are in no figure.`);
  if (fleet.unpriced.length > 0)
    notes.add(`${some(fleet.unpriced)} had no known type or price. They and their pods are in no figure.`);
  if (fleet.guessed.length > 0)
    notes.add(
      `${some(fleet.guessed)} had no labels in the metrics, so each is taken for a node of today with its size; ${remedy}.`,
    );
  const gaps = gapsOf(grid).map(({ from, to }) => `${from} to ${to}`);
  if (gaps.length > 0)
    notes.add(
      `The metrics have ${counted(gaps.length, "gap")}: ${listed(gaps, 3)}. One at either end shortens the history, and during any other the cluster is taken to stay as it was.`,
    );
  return fleet;
}

function gapsOf(grid: ScrapeCoverage): Gap[] {
  return grid.gaps.map(({ first, last }) => ({
    from: timestamp(timeAt(grid, Math.max(first - 1, 0))),
    to: timestamp(timeAt(grid, last)),
  }));
}

/** What is taken from today: the pools, the DaemonSets, and all that pods are admitted, guarded and mounted by. */
function settingOf({ objects, today: { pools, demand } }: HistoryRequest): object[] {
  const lean = ({ apiVersion, kind, metadata, ...rest }: RawObject | Manifest): object => {
    const { name, namespace, labels, annotations } = metadata as Manifest["metadata"];
    const kept = { ...autoscalingAnnotations(annotations), [DEFAULT_CLASS]: annotations?.[DEFAULT_CLASS] };
    return { apiVersion, kind, metadata: { name, namespace, labels, annotations: kept }, ...rest };
  };
  const given = objects.map(({ raw }) => raw).filter(({ kind }) => /^Node(Pool|Overlay)$|NodeClass$/.test(kind));
  const inferred = pools
    .filter(({ pool }) => !given.some(({ kind, metadata }) => kind === "NodePool" && metadata?.name === pool.name))
    .map(nodePoolOf)
    // With no NodeClass named, the cloud follows from the nodes.
    .map(({ spec, ...rest }) => ({
      ...rest,
      spec: { ...spec, template: { ...spec.template, spec: { ...spec.template.spec, nodeClassRef: undefined } } },
    }));
  const replayed: readonly string[] = [...SCALABLE_KINDS, "Pod", "PodTemplate", "CapacityBuffer", AUTOSCALER_KIND];
  const others = demand.manifests
    .filter(({ kind }) => !replayed.includes(kind))
    .map((each) =>
      each.kind === "DaemonSet" ? { ...each, spec: { template: leanTemplate(templateOf(each) as Template) } } : each,
    );
  return [...given.map(lean), ...inferred, ...others.map(lean)];
}

function nodeObject(
  { name, labels, taints, capacity, allocatable, life }: PastNode,
  scheme: string | undefined,
): object {
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels, creationTimestamp: timestamp(life.from) },
    spec: { providerID: scheme && `${scheme}${name}`, taints },
    status: { capacity: formatResources(capacity), allocatable: formatResources(allocatable) },
  };
}
