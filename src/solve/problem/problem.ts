/**
 * Compiles a snapshot into numbers. An option is one way to launch a node: a pool, an instance type and an offering. A
 * dimension is something that a node runs out of, such as CPU. An axis is a topology key, and a domain is one of its values.
 */

import { addTo, groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { nodeTemplates } from "../../model/node-option.js";
import type { PlanSettings } from "../../model/plan.js";
import type { Pod, PodShape } from "../../model/pod.js";
import { podsByNode } from "../../model/pods-by-node.js";
import type { Pool } from "../../model/pool.js";
import type { Resources } from "../../model/resources.js";
import { runningPods } from "../../model/running-pods.js";
import type { Snapshot } from "../../model/snapshot.js";
import { RULES } from "../rules/registry.js";
import { has } from "./bits.js";
import type { CapacityIndex } from "./capacity-index.js";
import { classesOf, type PodClass, Variants } from "./classes.js";
import { type Constraint, PER_NODE, type PodCounter, type Preference } from "./constraint.js";
import { ConstraintSet, type SolverRule } from "./constraint-set.js";
import type { DeviceRoom } from "./device-room.js";
import { Devices } from "./devices.js";
import { Dimensions } from "./dimensions.js";
import { Eligibility } from "./eligibility.js";
import { ClusterLimits, headroomUnder, type Limits } from "./limits.js";
import { NodeMarket } from "./market.js";
import { type Part, partsOf } from "./parts.js";
import { ShapeIndex } from "./shape-index.js";
import { Sites, type TopologySite } from "./sites.js";
import { withoutSparePools } from "./spare-pools.js";

/** A running node with room for some pending pod. */
export interface ExistingNode {
  /** Its index in the snapshot. */
  readonly node: number;
  readonly site: TopologySite;
  readonly room: Float64Array;
  readonly counts: ReadonlyMap<PodCounter, number>;
  readonly volumes: ReadonlySet<string>;
  readonly devices?: DeviceRoom;
}

/** A part of a snapshot, compiled for the solver: pods as classes, labels as bit sets, and rules as constraints on counters. */
export interface Problem {
  readonly snapshot: Snapshot;
  readonly settings: PlanSettings;
  readonly market: NodeMarket;
  readonly dimensions: Dimensions;
  /** Absent if no pending pod has a claim. */
  readonly devices?: Devices;
  /** By dimension, the room of the options for sale. */
  readonly capacities: readonly CapacityIndex[];
  readonly classes: readonly PodClass[];
  readonly variants: Variants;
  readonly rules: readonly Constraint[];
  readonly sites: Sites;
  readonly limits: Limits;
  /** Whether the default spread may shape new nodes. If not, it only chooses among running ones. Absent for always. */
  readonly paysForSpread?: (podClass: PodClass, preference: Preference) => boolean;
  readonly existingNodes: readonly ExistingNode[];
  /** What running pods add to each counter: in all, and by domain unless it is kept per node. */
  readonly running: readonly { readonly total: number; readonly byDomain: Int32Array }[];
}

/** What all the parts of one snapshot share. */
interface SharedByParts {
  readonly snapshot: Snapshot;
  readonly settings: PlanSettings;
  readonly rules: readonly SolverRule[];
  readonly podsOn: readonly (readonly Pod[])[];
  /** The index of each node in the snapshot, by name. */
  nodeIndices(): ReadonlyMap<string | undefined, number>;
  readonly daemons: readonly PodShape[];
  readonly residents: ShapeIndex;
  /** The distinct weights of the pools, falling. */
  readonly weights: readonly number[];
  headroomOf(pool: Pool): Resources;
}

const NO_COUNTS: ExistingNode["counts"] = new Map();

/** One problem for each part of the pending pods that shares nothing with the others. */
export function compile(snapshot: Snapshot, settings: PlanSettings, moreRules: readonly SolverRule[] = []): Problem[] {
  const byNode = podsByNode(snapshot);
  const podsOn = snapshot.nodes.map(({ name }) => byNode.get(name) ?? []);
  const byPool = groupBy(snapshot.nodes, ({ pool }) => pool);
  const headrooms = new Map<Pool, Resources>();
  const daemons = snapshot.daemonSets.map(({ shape }) => shape);
  const residents = [...new Set([...runningPods(snapshot).byShape.keys(), ...daemons])];
  const indices = new Map<string | undefined, number>();
  const cluster: SharedByParts = {
    snapshot,
    settings,
    rules: [...RULES, ...moreRules],
    podsOn,
    nodeIndices: () => {
      if (indices.size === 0) for (const [index, { name }] of snapshot.nodes.entries()) indices.set(name, index);
      return indices;
    },
    daemons,
    residents: new ShapeIndex(snapshot, residents),
    weights: [...new Set(snapshot.pools.map(({ weight }) => weight))].sort((a, b) => b - a),
    headroomOf: (pool) => memo(headrooms, pool, () => headroomUnder(pool.limits, byPool.get(pool.name) ?? [])),
  };
  const waiting = byNode.get(undefined) ?? [];
  const asking = [...new Set(waiting.map(({ shape }) => shape))];
  const parts = partsOf(
    snapshot,
    asking.filter(({ unplaceable }) => unplaceable === undefined),
    snapshot.pools.flatMap((pool) => nodeTemplates(pool, asking)),
    {
      groups: cluster.rules.flatMap(({ ties = [] }) => ties),
      all: Object.keys(snapshot.limits).length + settings.commitments.length > 0,
    },
  );
  const partOf = new Map(parts.flatMap((part) => part.shapes.map((shape) => [shape, part] as const)));
  const podsOf = groupBy(waiting, ({ shape }) => partOf.get(shape));
  return parts.map((part) => compilePart(cluster, part, podsOf.get(part)!));
}

function compilePart(cluster: SharedByParts, part: Part, pending: readonly Pod[]): Problem {
  const { snapshot, settings, podsOn, daemons, residents, headroomOf } = cluster;
  const { shapes } = part;
  const templates = withoutSparePools(part, { pods: pending.length, daemons, residents: residents.shapes, headroomOf });
  const market = NodeMarket.of(templates, daemons, settings);
  const devices = Devices.of(snapshot, market, pending, podsOn);
  const eligibility = new Eligibility(market, snapshot.nodes, devices);
  const constraints = new ConstraintSet(
    cluster.rules,
    eligibility,
    new ShapeIndex(snapshot, shapes),
    residents,
    daemons,
    settings.preferencePolicy === "Respect",
  );
  const dimensions = new Dimensions(
    shapes,
    pending,
    snapshot,
    () => [...snapshot.nodes, ...market.pools.flatMap((pool) => pool.instanceTypes)].map((it) => it.volumeLimits ?? {}),
    devices,
  );
  const classes = classesOf(pending, constraints, dimensions);
  const sites = new Sites(market, snapshot.nodes, constraints, cluster.weights);

  const { running, perNode } = countRunning(constraints.counters, sites, cluster);
  const least = Float64Array.from({ length: dimensions.count }, (_, at) =>
    classes.reduce((amount, { size }) => Math.min(amount, size[at]!), Infinity),
  );
  const existingNodes = snapshot.nodes.flatMap((node, index) => {
    if (node.phase === "leaving" || !part.mayUse(index)) return [];
    const left = dimensions.ofNode(node, index, podsOn[index]!, least);
    if (!left) return [];
    const { room, volumes } = left;
    return [
      {
        node: index,
        site: sites.ofNode[index]!,
        room,
        counts: perNode.get(index) ?? NO_COUNTS,
        volumes,
        devices: devices?.ofNode[index],
      },
    ];
  });
  return {
    snapshot,
    settings,
    market,
    dimensions,
    devices,
    capacities: dimensions.ofOptions(market),
    classes,
    variants: new Variants(eligibility),
    rules: constraints.rules,
    sites,
    limits: new ClusterLimits(snapshot, market, settings, headroomOf),
    existingNodes,
    running,
  };
}

export function podCountOf({ classes }: Problem): number {
  return classes.reduce((total, { pods }) => total + pods.length, 0);
}

/** Whether an option has room for `size`. */
export function optionHolds({ capacities }: Problem, option: number, size: Float64Array): boolean {
  for (let at = 0; at < size.length; at++) if (size[at]! > capacities[at]!.room[option]!) return false;
  return true;
}

function countRunning(
  counters: readonly PodCounter[],
  sites: Sites,
  cluster: SharedByParts,
): { running: Problem["running"]; perNode: Map<number, Map<PodCounter, number>> } {
  const perNode = new Map<number, Map<PodCounter, number>>();
  const running = counters.map((counter) => {
    const { axis } = counter;
    const nodes = nodesCountedBy(counter, cluster);
    const byDomain = new Int32Array(sites.domains[axis]?.size ?? 0);
    for (const node of nodes) {
      if (axis === PER_NODE)
        addTo(
          memo(perNode, node, () => new Map()),
          counter,
          1,
        );
      else if (sites.ofNode[node]!.domains[axis]! >= 0) byDomain[sites.ofNode[node]!.domains[axis]!]!++;
    }
    return { total: nodes.length, byDomain };
  });
  return { running, perNode };
}

/** The node of each running pod that a counter counts. */
function nodesCountedBy({ residents, countedOn }: PodCounter, { snapshot, nodeIndices }: SharedByParts): number[] {
  const [{ byShape }, indices] = [runningPods(snapshot), nodeIndices()];
  const nodes: number[] = [];
  for (const shape of residents) {
    for (const { nodeName, deletedAt } of byShape.get(shape) ?? []) {
      const node = indices.get(nodeName);
      if (node !== undefined && (!countedOn || (deletedAt === undefined && has(countedOn.nodes, node))))
        nodes.push(node);
    }
  }
  return nodes;
}
