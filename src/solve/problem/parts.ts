/**
 * Splits pending pods into parts that share no pool, running node, limit or rule. The best plan for all of them is the
 * best plan for each part, and each part is solved with only its own pools.
 */

import { groupBy } from "../../model/group-by.js";
import { labelOf, withLabel } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import { mayGrow, mayWant, type NodeTemplate } from "../../model/node-option.js";
import type { Offer } from "../../model/offers.js";
import {
  NODE_NAME_FIELD,
  type PodQuery,
  type PodShape,
  reachesBeyondNode,
  type Spread,
  wantsNode,
} from "../../model/pod.js";
import type { Snapshot } from "../../model/snapshot.js";
import { blockingTaint } from "../../model/taint.js";
import { DisjointSets } from "./disjoint-sets.js";
import { requirementsOf } from "./offer-table.js";
import { ShapeIndex } from "./shape-index.js";

export interface Part {
  readonly shapes: readonly PodShape[];
  /** Those that its pods may be launched on, and those that only give their spreads domains. In the pools' order. */
  readonly templates: readonly NodeTemplate[];
  /** Whether a template is of the first kind. */
  mayLaunch(template: NodeTemplate): boolean;
  /** Whether some of its pods may go on the node with this index. */
  mayUse(node: number): boolean;
}

/** What pods with the same selectors, tolerations and kinds of spread have to do with the cluster. */
interface Reach {
  readonly launches: NodeTemplate[];
  /** Their domains count for its spreads, though it can't go there. */
  readonly sees: NodeTemplate[];
  /** A node that other pods launch there may add a domain to its spreads. */
  readonly widenedBy: NodeTemplate[];
  readonly nodes: number[];
}

export interface Ties {
  /** Groups of shapes that some further rule counts together. */
  readonly groups: readonly (readonly PodShape[])[];
  /** Whether every new node draws on something that all pools share. */
  readonly all: boolean;
}

const stocks = new WeakMap<readonly Offer[], readonly string[]>();

export function partsOf(
  snapshot: Snapshot,
  shapes: readonly PodShape[],
  templates: readonly NodeTemplate[],
  ties: Ties,
): Part[] {
  if (shapes.length === 0) return [];
  if (snapshot.pools.length <= 1) return [{ shapes, templates, mayLaunch: () => true, mayUse: () => true }];
  const known = new Map<string, Reach>();
  const reaches = new Map(shapes.map((it) => [it, memo(known, keyOf(it), () => reachOf(snapshot, templates, it))]));
  const sets = new DisjointSets();
  for (const [shape, reach] of reaches) sets.join([shape, reach]);
  const launched = new Set([...known.values()].flatMap(({ launches }) => launches));
  for (const { pool, offers } of launched) sets.join([pool, ...memo(stocks, offers, () => stocksOf(offers))]);
  for (const reach of known.values()) {
    const pools = [...reach.launches, ...reach.widenedBy.filter((it) => launched.has(it))].map(({ pool }) => pool);
    sets.join([reach, ...pools, ...reach.nodes]);
  }
  // Pods with no place at all are not worth a part each.
  sets.join([...known.values()].filter(({ launches, nodes }) => launches.length + nodes.length === 0));
  for (const group of ties.all ? [shapes] : [...ties.groups, ...tiedByRules(snapshot, shapes)]) sets.join(group);

  const order = new Map(templates.map((template, at) => [template, at]));
  return [...groupBy(shapes, (shape) => sets.rootOf(shape)).values()].map((members) => {
    const own = [...new Set(members.map((shape) => reaches.get(shape)!))];
    const launches = new Set(own.flatMap((reach) => reach.launches));
    const nodes = new Set(own.flatMap((reach) => reach.nodes));
    const all = new Set([...launches, ...own.flatMap(({ sees }) => sees)]);
    return {
      shapes: members,
      templates: [...all].sort((a, b) => order.get(a)! - order.get(b)!),
      mayLaunch: (template) => launches.has(template),
      mayUse: (node) => nodes.has(node),
    };
  });
}

function stocksOf(offers: readonly Offer[]): string[] {
  return [...new Set(offers.flatMap(({ offering }) => offering.stock?.id ?? []))];
}

function wideSpreadsOf({ spreads, preferences }: PodShape): Spread[] {
  return [...spreads, ...preferences.spreads].filter(reachesBeyondNode);
}

function keyOf(shape: PodShape): string {
  const spreads = wideSpreadsOf(shape).map((it) => [it.topologyKey, it.honorsNodeAffinity, it.honorsTaints]);
  return JSON.stringify([shape.nodeSelector, shape.nodeAffinity, shape.tolerations, spreads]);
}

function reachOf({ nodes }: Snapshot, templates: readonly NodeTemplate[], shape: PodShape): Reach {
  const spreads = wideSpreadsOf(shape);
  const reach: Reach = { launches: [], sees: [], widenedBy: [], nodes: [] };
  const countsUnwanted = spreads.some(({ honorsNodeAffinity }) => !honorsNodeAffinity);
  for (const template of templates) {
    const isWanted = mayWant(shape, template);
    if (!isWanted && !countsUnwanted) continue;
    const isTolerated = !blockingTaint(shape.tolerations, template.pool.taints);
    if (isTolerated && isWanted && mayGrow(template.pool)) reach.launches.push(template);
    else if (isTolerated && spreads.length > 0) reach.sees.push(template);
    else if (!isTolerated && spreads.some(({ honorsTaints }) => !honorsTaints)) reach.widenedBy.push(template);
  }
  const keys = [...spreads.map(({ topologyKey }) => topologyKey), ...requirementsOf(shape).map(({ key }) => key)];
  const hasSameDomains = (a: NodeTemplate, b: NodeTemplate): boolean =>
    a.offers === b.offers && keys.every((key) => labelOf(a.labels, key) === labelOf(b.labels, key));
  const widenedBy = reach.widenedBy.filter((other) => !reach.launches.some((own) => hasSameDomains(own, other)));
  return { ...reach, widenedBy, nodes: nodesFor(nodes, shape) };
}

function nodesFor(nodes: readonly Node[], shape: PodShape): number[] {
  const isNamed = requirementsOf(shape).some(({ key }) => key === NODE_NAME_FIELD);
  return [...nodes.keys()].filter((index) => {
    const { name, labels, taints, phase } = nodes[index]!;
    if (phase === "leaving" || blockingTaint(shape.tolerations, taints)) return false;
    return wantsNode(shape, isNamed ? withLabel(labels, NODE_NAME_FIELD, name) : labels);
  });
}

/** The terms by which a pod's place may depend on pods that share no node with it. */
function wideTermsOf(shape: PodShape): PodQuery[] {
  const { affinity, antiAffinity, preferences, namespace } = shape;
  return [
    // Only the first pod of a group may go anywhere, so affinity by hostname is among them.
    ...affinity,
    ...preferences.affinity.map(({ term }) => term),
    ...[...antiAffinity, ...preferences.antiAffinity.map(({ term }) => term)].filter(reachesBeyondNode),
    ...wideSpreadsOf(shape).map(({ selector }) => ({ selector, namespaces: [namespace] })),
  ];
}

/** Groups of shapes that count each other. A DaemonSet's pods come with any new node, so one that counts them ties all. */
function tiedByRules(snapshot: Snapshot, shapes: readonly PodShape[]): (readonly PodShape[])[] {
  const pending = new ShapeIndex(snapshot, shapes);
  const daemons = snapshot.daemonSets.map(({ shape }) => shape);
  const repelling = daemons.flatMap(({ antiAffinity }) => antiAffinity.filter(reachesBeyondNode));
  if (repelling.some((term) => pending.select(term).length > 0)) return [shapes];
  const carried = shapes.flatMap((shape) => wideTermsOf(shape).map((term) => ({ shape, term })));
  return [...groupBy(carried, ({ term }) => JSON.stringify(term)).values()].map((carriers) => {
    const { term } = carriers[0]!;
    if (daemons.some((daemon) => pending.selects(term, daemon))) return shapes;
    return [...carriers.map(({ shape }) => shape), ...pending.select(term)];
  });
}
