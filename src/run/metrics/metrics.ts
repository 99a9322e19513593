import { groupBy } from "../../model/group-by.js";
import { amountOf, type Resources } from "../../model/resources.js";
import type { Metric } from "./metric.js";
import type { METRICS } from "./table.js";

export type MetricName<Type extends Metric["type"] = Metric["type"]> = {
  [Name in keyof typeof METRICS]: (typeof METRICS)[Name]["type"] extends Type ? Name : never;
}[keyof typeof METRICS];

export type MetricLabels = Readonly<Record<string, string>>;
/** `lasting` has more labels, in an object that many samples and scrapes share, so that they are printed only once. */
export type GaugeSample = readonly [labels: MetricLabels, value: number, lasting?: MetricLabels];

export interface Metrics {
  count(name: MetricName<"counter">, labels: MetricLabels, by?: number): void;
  observe(name: MetricName<"histogram" | "summary">, labels: MetricLabels, seconds: number): void;
  /** `read` is called at each scrape, and replaces any that was given before. */
  gauge(name: MetricName<"gauge">, read: () => Iterable<GaugeSample>): void;
}

export const noMetrics: Metrics = { count() {}, observe() {}, gauge() {} };

/** One sample for each set of labels, with the sum of its items' amounts. */
export function totals<T>(
  items: Iterable<T>,
  labelsOf: (item: T) => MetricLabels,
  valueIn: (item: T) => number,
): GaugeSample[] {
  return [...groupBy(items, (item) => JSON.stringify(labelsOf(item)))].map(([labels, group]) => [
    JSON.parse(labels),
    group.reduce((total, item) => total + valueIn(item), 0),
  ]);
}

/** CPUs are whole cores here, as Karpenter gives them. */
export function byResource(labels: MetricLabels, resources: Resources): GaugeSample[] {
  return Object.keys(resources).map((name) => [
    { resource_type: name.replaceAll("-", "_").toLowerCase() },
    amountOf(resources, name) / (name === "cpu" ? 1000 : 1),
    labels,
  ]);
}
