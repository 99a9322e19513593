import { formatQuantity } from "./quantity.js";

/** Amounts by resource name, in the units of `quantity.ts`. A missing name is 0. */
export type Resources = Readonly<Record<string, number>>;

export function amountOf(resources: Resources, name: string): number {
  return Object.hasOwn(resources, name) ? (resources[name] ?? 0) : 0;
}

export function sum(all: Iterable<Resources>): Resources {
  const total: Record<string, number> = {};
  for (const resources of all) {
    for (const name in resources) total[name] = amountOf(total, name) + (resources[name] ?? 0);
  }
  return total;
}

/** What is left of each resource of `from`. It may be negative. */
export function subtract(from: Resources, taken: Resources): Resources {
  return Object.fromEntries(Object.entries(from).map(([name, amount]) => [name, amount - amountOf(taken, name)]));
}

/** The larger amount of each resource. */
export function maximum(a: Resources, b: Resources): Resources {
  const most: Record<string, number> = {};
  for (const resources of [a, b])
    for (const name in resources) most[name] = Math.max(amountOf(a, name), amountOf(b, name));
  return most;
}

/** The first resource that `needed` has more of than `offered`. */
export function lacking(needed: Resources, offered: Resources): string | undefined {
  return Object.keys(needed).find((name) => amountOf(needed, name) > Math.max(amountOf(offered, name), 0));
}

/** The first resource of `limits` that `used` is over. A resource with no limit is free. */
export function overLimit(used: Resources, limits: Resources): string | undefined {
  return Object.keys(limits).find((name) => amountOf(used, name) > amountOf(limits, name));
}

export function formatResources(resources: Resources): Record<string, string> {
  return Object.fromEntries(Object.entries(resources).map(([name, amount]) => [name, formatQuantity(name, amount)]));
}

/** What a node of this capacity takes of a limit. */
export function shareOf(capacity: Resources, resource: string): number {
  return resource === "nodes" ? 1 : amountOf(capacity, resource);
}
