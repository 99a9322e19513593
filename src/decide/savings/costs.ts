/** Splits the price of nodes between their pods. */
import { groupBy } from "../../model/group-by.js";
import type { Costs, Filling, Share, Tenant } from "../../model/savings.js";
import { idleOf, tariffOf } from "../../model/tariff.js";
import { total } from "../disruption/candidate.js";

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
