/** Splits the price of nodes between their pods. */
import { groupBy } from "../../model/group-by.js";
import { GIB } from "../../model/quantity.js";
import { amountOf, type Resources } from "../../model/resources.js";
import type { Costs, Filling, Share, Tenant } from "../../model/savings.js";
import { total } from "../disruption/candidate.js";

/** In CPUs: roughly the ratios of the clouds' list prices. They split a node's price, and never change a sum. */
const GIB_OF_MEMORY = 1 / 8;
const ACCELERATOR = 30;
const ACCELERATORS = /\/(gpu|neuron|gaudi)$/;

function worthOf(resource: string): number {
  if (resource === "cpu") return 1 / 1000;
  if (resource === "memory") return GIB_OF_MEMORY / GIB;
  return ACCELERATORS.test(resource) ? ACCELERATOR : 0;
}

/** Gives the part of the node's price that some requests take. */
export function tariffOf({ allocatable, requested, pricePerHour = 0 }: Filling): (requests: Resources) => number {
  const worth = (resources: Resources): number =>
    total(Object.keys(resources), (name) => worthOf(name) * amountOf(resources, name));
  // Pods that were bound past the scheduler can ask for more than there is.
  const whole = Math.max(worth(allocatable), worth(requested));
  return (requests) => (whole > 0 ? (pricePerHour * worth(requests)) / whole : 0);
}

export function idleOf(filling: Filling): number {
  return Math.max((filling.pricePerHour ?? 0) - tariffOf(filling)(filling.requested), 0);
}

export function costsOf(fillings: readonly Filling[]): Costs {
  const priced = fillings.filter(({ pricePerHour }) => pricePerHour !== undefined);
  const charges = priced.flatMap((filling) => {
    const tariff = tariffOf(filling);
    return filling.pods.map((pod) => ({ pod, price: tariff(pod.requests) }));
  });
  const sharesBy = (nameOf: (pod: Tenant) => string): Share[] =>
    [...groupBy(charges, ({ pod }) => nameOf(pod))]
      .map(([name, own]) => ({ name, pods: own.length, pricePerHour: total(own, ({ price }) => price) }))
      .sort((a, b) => b.pricePerHour - a.pricePerHour);
  return {
    namespaces: sharesBy(({ id }) => id.slice(0, id.indexOf("/"))),
    workloads: sharesBy(({ workload }) => workload),
    idlePerHour: total(priced, idleOf),
  };
}
