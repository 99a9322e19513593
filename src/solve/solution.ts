import { keyOfClaims } from "../model/device.js";
import { addTo, groupBy } from "../model/group-by.js";
import { HOSTNAME, withLabel, ZONE } from "../model/labels.js";
import { totalPrice } from "../model/objective.js";
import type { PlannedNode, Solution } from "../model/plan.js";
import { pendingPods } from "../model/pods-by-node.js";
import { hasMinValues } from "../model/pool.js";
import type { Snapshot } from "../model/snapshot.js";
import { Alternatives } from "./alternatives.js";
import type { Assignment, NewHost, PlanHost } from "./place/assignment.js";
import { suits } from "./place/launch-choice.js";
import { has } from "./problem/bits.js";
import { affords } from "./problem/limits.js";
import { MarketShares } from "./spot-markets.js";

type Placed = Pick<Solution, "nodes" | "existingNodes" | "unplaced">;

/** Gives the parts' nodes their names, and their classes their pods. */
export function placementsOf(snapshot: Snapshot, parts: readonly Assignment[]): Omit<Solution, "lowerBoundPerHour"> {
  const [nameIn, shares] = [nodeNamer(snapshot), MarketShares.of(parts)];
  const placed = parts.map((part) => placementsIn(part, nameIn, new Alternatives(part, shares)));
  const nodes = placed.flatMap((part) => part.nodes);
  const unplaceable = pendingPods(snapshot).filter(({ shape }) => shape.unplaceable !== undefined);
  return {
    nodes,
    existingNodes: placed.flatMap((part) => part.existingNodes),
    unplaced: [...placed.flatMap((part) => part.unplaced), ...unplaceable.map(({ id }) => id)],
    pricePerHour: totalPrice(nodes),
  };
}

function placementsIn(assignment: Assignment, nameIn: (pool: string) => string, alternatives: Alternatives): Placed {
  const { snapshot, market, classes, devices } = assignment.problem;
  const dealt = new Int32Array(classes.length);
  const claimKeys = new Map(
    devices
      ? snapshot.pods.flatMap(({ id, shape }) =>
          shape.deviceClaims ? [[id, keyOfClaims(shape.deviceClaims)] as const] : [],
        )
      : [],
  );
  const podsOf = (host: PlanHost): string[] => {
    const pods: string[] = [];
    host.pods.forEach((count, { of }) => {
      for (let left = count; left > 0; left--) pods.push(of.pods[dealt[of.id]!++]!);
    });
    return host.devices ? inDeviceOrder(pods, assignment.deviceRoomOf(host)!.orderOf(host.devices), claimKeys) : pods;
  };
  const existingNodes = assignment.running
    .filter(({ pods }) => pods.size > 0)
    .map((host) => ({ name: snapshot.nodes[host.existing.node]!.name, pods: podsOf(host) }));
  const nodes = assignment.launched.map((host): PlannedNode => {
    const { pool, type, labels } = market.option(host.launch.option);
    const name = nameIn(pool.name);
    return {
      name,
      pool: pool.name,
      ...alternatives.purchase(host.launch.option),
      labels: withLabel(labels, HOSTNAME, name),
      taints: pool.taints,
      capacity: type.capacity,
      allocatable: type.allocatable,
      ...(type.volumeLimits && { volumeLimits: type.volumeLimits }),
      pods: podsOf(host),
      alternatives: alternatives.of(host),
      ...(host.launch.relaxed && { minValuesRelaxed: true }),
    };
  });
  return { nodes, existingNodes, unplaced: classes.flatMap(({ id, pods }) => pods.slice(dealt[id])) };
}

/** The pods in the order of `keys`, which is one in which each gets its devices. Those with no claim come last. */
function inDeviceOrder(pods: readonly string[], keys: readonly string[], keyOf: ReadonlyMap<string, string>): string[] {
  const byKey = groupBy(pods, (id) => keyOf.get(id));
  const ordered = keys.flatMap((key) => byKey.get(key)?.shift() ?? []);
  return [...ordered, ...[...byKey.values()].flat()];
}

function nodeNamer({ nodes }: Snapshot): (pool: string) => string {
  const taken = new Set<string | undefined>();
  for (const { name, labels } of nodes) taken.add(name).add(labels[HOSTNAME]);
  const numbers = new Map<string, number>();
  return (pool) => {
    let name: string;
    do {
      addTo(numbers, pool, 1);
      name = `${pool}-${numbers.get(pool)}`;
    } while (taken.has(name));
    taken.add(name);
    return name;
  };
}

/** Where a node may be in any zone at one cost, it goes to the one with the fewest nodes. */
export function evenOutZones(parts: readonly Assignment[]): void {
  const launching = parts.filter(({ launched }) => launched.length > 0);
  const nodesIn = new Map<string, number>();
  for (const { labels, phase } of launching[0]?.problem.snapshot.nodes ?? [])
    if (phase !== "leaving") addTo(nodesIn, labels[ZONE] ?? "", 1);
  for (const part of launching) evenOut(part, nodesIn);
}

function evenOut(assignment: Assignment, nodesIn: Map<string, number>): void {
  const { problem } = assignment;
  const { offers, costs, forSale } = problem.market;
  const crowd = (option: number): number => nodesIn.get(offers[option]!.offering.zone) ?? 0;
  const isTwin = (host: NewHost, option: number): boolean =>
    offers[option]!.type === offers[host.launch.option]!.type &&
    has(host.optionGroup.options, option) &&
    suits(problem, option, host) &&
    affords(assignment.headroom, problem.limits.charges(option), host.launch.charges);
  for (const host of assignment.launched) {
    const first = hasMinValues(host.optionGroup.pool) ? forSale : host.launch.option;
    for (let option = first + 1; option < forSale && costs[option] === costs[first]; option++) {
      if (crowd(option) < crowd(host.launch.option) && isTwin(host, option))
        assignment.relaunchAs(host, { ...host.launch, option, charges: problem.limits.charges(option) });
    }
    addTo(nodesIn, offers[host.launch.option]!.offering.zone, 1);
  }
}
