import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import type { PlanSettings } from "../../model/plan.js";
import type { Pod, PodShape } from "../../model/pod.js";
import type { Snapshot } from "../../model/snapshot.js";
import { addTo } from "../counts.js";
import { has } from "./bits.js";
import { classesOf, type PodClass, Variants } from "./classes.js";
import { Dimensions } from "./dimensions.js";
import type { Ladder } from "./ladder.js";
import { Limits } from "./limits.js";
import { type Market, marketOf } from "./market.js";
import { Reaches } from "./reach.js";
import { PER_NODE, type Rule, type Tally } from "./rule.js";
import { RuleBook } from "./rule-book.js";
import { ShapeIndex } from "./shape-index.js";
import { type Site, Sites } from "./sites.js";

/** A running node with room for some pending pod. */
export interface Vacancy {
  /** Its index in the snapshot. */
  readonly node: number;
  readonly site: Site;
  readonly room: Float64Array;
  readonly counts: ReadonlyMap<Tally, number>;
  readonly volumes: ReadonlySet<string>;
}

/** A snapshot as numbers. */
export interface Problem {
  readonly snapshot: Snapshot;
  readonly settings: PlanSettings;
  readonly market: Market;
  readonly dimensions: Dimensions;
  /** By dimension, the room of the options for sale. */
  readonly ladders: readonly Ladder[];
  readonly classes: readonly PodClass[];
  readonly variants: Variants;
  readonly rules: readonly Rule[];
  readonly sites: Sites;
  readonly limits: Limits;
  readonly vacancies: readonly Vacancy[];
  /** What running pods add to each tally: in all, and by domain unless it is kept per node. */
  readonly running: readonly { readonly total: number; readonly byDomain: Int32Array }[];
}

export function compile(snapshot: Snapshot, settings: PlanSettings): Problem {
  const byNode = groupBy(snapshot.pods, ({ nodeName }) => nodeName);
  const waiting = byNode.get(undefined) ?? [];
  const pending = waiting.filter(({ shape }) => shape.unplaceable === undefined);
  const shapes = distinctShapes(pending);
  const market = marketOf(snapshot, distinctShapes(waiting), settings.maxNodeSize);
  const reaches = new Reaches(market, snapshot.nodes);
  const daemons = snapshot.daemonSets.map(({ shape }) => shape);
  const residents = distinctShapes([...snapshot.pods.filter(({ nodeName }) => nodeName), ...snapshot.daemonSets]);
  const book = new RuleBook(
    reaches,
    new ShapeIndex(snapshot, shapes),
    new ShapeIndex(snapshot, residents),
    daemons,
    settings.preferencePolicy === "Respect",
  );
  const dimensions = new Dimensions(shapes, pending, snapshot.pods, () =>
    [...snapshot.nodes, ...snapshot.pools.flatMap((pool) => pool.instanceTypes)].map((it) => it.volumeLimits ?? {}),
  );
  const classes = classesOf(pending, book, dimensions);
  const sites = new Sites(market, snapshot.nodes, book);
  const podsOn = snapshot.nodes.map(({ name }) => byNode.get(name) ?? []);
  const { running, perNode } = countRunning(book.tallies, sites, podsOn);
  const least = Float64Array.from({ length: dimensions.count }, (_, at) =>
    classes.reduce((amount, { size }) => Math.min(amount, size[at]!), Infinity),
  );
  const vacancies = snapshot.nodes.flatMap((node, index) => {
    if (node.phase === "leaving") return [];
    const { room, volumes } = dimensions.ofNode(node, podsOn[index]!);
    if (!room || room.some((amount, at) => amount < least[at]!)) return [];
    return [{ node: index, site: sites.ofNode[index]!, room, counts: perNode[index]!, volumes }];
  });
  return {
    snapshot,
    settings,
    market,
    dimensions,
    ladders: dimensions.ofOptions(market),
    classes,
    variants: new Variants(reaches),
    rules: book.rules,
    sites,
    limits: new Limits(snapshot, market),
    vacancies,
    running,
  };
}

/** Whether an option has room for `size`. */
export function optionHolds({ ladders }: Problem, option: number, size: Float64Array): boolean {
  for (let at = 0; at < size.length; at++) if (size[at]! > ladders[at]!.room[option]!) return false;
  return true;
}

function distinctShapes(holders: readonly { readonly shape: PodShape }[]): PodShape[] {
  const shapes = new Set<PodShape>();
  for (const { shape } of holders) shapes.add(shape);
  return [...shapes];
}

function countRunning(
  tallies: readonly Tally[],
  sites: Sites,
  podsOn: readonly (readonly Pod[])[],
): { running: Problem["running"]; perNode: Map<Tally, number>[] } {
  const counting = new Map<PodShape, Tally[]>();
  for (const tally of tallies) for (const shape of tally.residents) memo(counting, shape, () => []).push(tally);
  const running = tallies.map(({ axis }) => ({ total: 0, byDomain: new Int32Array(sites.domains[axis]?.size ?? 0) }));
  const perNode = podsOn.map((pods, node) => {
    const counts = new Map<Tally, number>();
    const count = (tally: Tally, { deletedAt }: Pod): void => {
      if (tally.eligible && (deletedAt !== undefined || !has(tally.eligible.nodes, node))) return;
      running[tally.id]!.total++;
      if (tally.axis === PER_NODE) addTo(counts, tally, 1);
      else if (sites.ofNode[node]!.domains[tally.axis]! >= 0)
        running[tally.id]!.byDomain[sites.ofNode[node]!.domains[tally.axis]!]!++;
    };
    if (counting.size > 0) for (const pod of pods) for (const tally of counting.get(pod.shape) ?? []) count(tally, pod);
    return counts;
  });
  return { running, perNode };
}
