import { HOSTNAME, withLabel, ZONE } from "../model/labels.js";
import type { PlannedNode, Solution } from "../model/plan.js";
import { Alternatives } from "./alternatives.js";
import { addTo } from "./counts.js";
import { hasMinValues, suits } from "./place/fitting.js";
import type { Host, Layout, NewHost } from "./place/layout.js";
import { has } from "./problem/bits.js";
import { affords } from "./problem/limits.js";

/** Gives the layout's nodes their names, and its classes their pods. */
export function placementsOf(layout: Layout): Omit<Solution, "lowerBoundPerHour"> {
  const { snapshot, market, classes } = layout.problem;
  const dealt = new Int32Array(classes.length);
  const podsOf = (host: Host): string[] => {
    const pods: string[] = [];
    host.pods.forEach((count, { of }) => {
      for (let left = count; left > 0; left--) pods.push(of.pods[dealt[of.id]!++]!);
    });
    return pods;
  };
  const existingNodes = layout.running
    .filter(({ pods }) => pods.size > 0)
    .map((host) => ({ name: snapshot.nodes[host.vacancy.node]!.name, pods: podsOf(host) }));
  evenOutZones(layout);
  const alternatives = new Alternatives(layout);
  const nameIn = nodeNamer(layout);
  const nodes = layout.launched.map((host): PlannedNode => {
    const { pool, type, labels } = market.options[host.fitting.option]!;
    const name = nameIn(pool.name);
    return {
      name,
      pool: pool.name,
      ...alternatives.purchase(host.fitting.option),
      labels: withLabel(labels, HOSTNAME, name),
      taints: pool.taints,
      capacity: type.capacity,
      allocatable: type.allocatable,
      ...(type.volumeLimits && { volumeLimits: type.volumeLimits }),
      pods: podsOf(host),
      alternatives: alternatives.of(host),
      ...(host.fitting.relaxed && { minValuesRelaxed: true }),
    };
  });
  const unplaced = [
    ...classes.flatMap(({ id, pods }) => pods.slice(dealt[id])),
    ...snapshot.pods.filter((pod) => !pod.nodeName && pod.shape.unplaceable !== undefined).map(({ id }) => id),
  ];
  const pricePerHour = nodes.reduce((total, node) => total + node.pricePerHour, 0);
  return { nodes, existingNodes, unplaced, pricePerHour };
}

function nodeNamer({ problem }: Layout): (pool: string) => string {
  const taken = new Set(problem.snapshot.nodes.flatMap(({ name, labels }) => [name, labels[HOSTNAME]]));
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

/** Where a node may be in any zone at one price, it goes to the one with the fewest nodes. */
function evenOutZones(layout: Layout): void {
  const { problem } = layout;
  const { options, prices, forSale } = problem.market;
  const nodesIn = new Map<string, number>();
  for (const { labels, phase } of layout.launched.length > 0 ? problem.snapshot.nodes : [])
    if (phase !== "leaving") addTo(nodesIn, labels[ZONE] ?? "", 1);
  const crowd = (option: number): number => nodesIn.get(options[option]!.offering.zone) ?? 0;
  const isTwin = (host: NewHost, option: number): boolean =>
    options[option]!.type === options[host.fitting.option]!.type &&
    has(host.line.options, option) &&
    suits(problem, option, host) &&
    affords(layout.headroom, problem.limits.charges(option), host.fitting.charges);
  for (const host of layout.launched) {
    const first = hasMinValues(host.line.pool) ? forSale : host.fitting.option;
    for (let option = first + 1; option < forSale && prices[option] === prices[first]; option++) {
      if (crowd(option) < crowd(host.fitting.option) && isTwin(host, option))
        layout.refit(host, { ...host.fitting, option, charges: problem.limits.charges(option) });
    }
    addTo(nodesIn, options[host.fitting.option]!.offering.zone, 1);
  }
}
