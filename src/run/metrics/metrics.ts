import { groupBy } from "../../model/group-by.js";
import type { Resources } from "../../model/resources.js";
import type { Metric } from "./metric.js";
import type { METRICS } from "./table.js";

export type MetricName<Type extends Metric["type"] = Metric["type"]> = {
  [Name in keyof typeof METRICS]: (typeof METRICS)[Name]["type"] extends Type ? Name : never;
}[keyof typeof METRICS];

export type MetricLabels = Readonly<Record<string, string>>;
/** `lasting` has more labels, in an object that many samples and scrapes share, so that they are printed only once. */
export type Sample = readonly [labels: MetricLabels, value: number, lasting?: MetricLabels];

export interface Metrics {
  count(name: MetricName<"counter">, labels: MetricLabels, by?: number): void;
  observe(name: MetricName<"histogram" | "summary">, labels: MetricLabels, seconds: number): void;
  /** `read` is called at each scrape, and replaces any that was given before. */
  gauge(name: MetricName<"gauge">, read: () => Iterable<Sample>): void;
}

export const noMetrics: Metrics = { count() {}, observe() {}, gauge() {} };

/** One sample for each set of labels, with the sum of its items' amounts. */
export function totals<T>(
  items: Iterable<T>,
  labelsOf: (item: T) => MetricLabels,
  amountOf: (item: T) => number,
): Sample[] {
  return [...groupBy(items, (item) => JSON.stringify(labelsOf(item)))].map(([labels, group]) => [
    JSON.parse(labels),
    group.reduce((total, item) => total + amountOf(item), 0),
  ]);
}

/** CPUs are whole cores here, as Karpenter gives them. */
export function byResource(labels: MetricLabels, resources: Resources, lasting?: MetricLabels): Sample[] {
  return Object.entries(resources).map(([name, amount]) => [
    { ...labels, resource_type: name.replaceAll("-", "_").toLowerCase() },
    name === "cpu" ? amount / 1000 : amount,
    lasting,
  ]);
}
