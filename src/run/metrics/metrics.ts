import type { METRICS, Metric } from "./table.js";

export type MetricName<Type extends Metric["type"] = Metric["type"]> = {
  [Name in keyof typeof METRICS]: (typeof METRICS)[Name]["type"] extends Type ? Name : never;
}[keyof typeof METRICS];

export type MetricLabels = Readonly<Record<string, string>>;
export type Sample = readonly [labels: MetricLabels, value: number];

export interface Metrics {
  count(name: MetricName<"counter">, labels: MetricLabels, by?: number): void;
  observe(name: MetricName<"histogram" | "summary">, labels: MetricLabels, seconds: number): void;
  /** `read` is called at each scrape, and replaces any that was given before. */
  gauge(name: MetricName<"gauge">, read: () => Iterable<Sample>): void;
}

export const noMetrics: Metrics = { count() {}, observe() {}, gauge() {} };
