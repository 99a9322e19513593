import { Counter, collectDefaultMetrics, Histogram, Registry, Summary } from "prom-client";
import { systemClock } from "../../host/clock.js";
import { memo } from "../../model/memo.js";
import type { GaugeSample, MetricLabels, MetricName, Metrics } from "./metrics.js";
import { METRICS } from "./table.js";

const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 15, 30, 60, 120, 300, 600];
const QUANTILES = { percentiles: [0, 0.5, 0.9, 0.99, 1], maxAgeSeconds: 600, ageBuckets: 5 };
const CHUNK_LENGTH = 64 * 1024;

const formatted = new WeakMap<MetricLabels, string>();

export class PrometheusMetrics implements Metrics {
  private readonly registry = new Registry();
  private readonly counters = new Map<string, Counter>();
  private readonly timings = new Map<string, Histogram | Summary>();
  private readonly gauges = new Map<MetricName, () => Iterable<GaugeSample>>();
  readonly contentType = this.registry.contentType;

  constructor() {
    // The default of 10 ms would wake an idle process a hundred times a second.
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 50 });
    for (const [name, { type, labels, help }] of Object.entries(METRICS)) {
      const options = { name, help, labelNames: labels, registers: [this.registry] };
      if (type === "counter") this.counters.set(name, new Counter(options));
      if (type === "histogram") this.timings.set(name, new Histogram({ ...options, buckets: BUCKETS }));
      if (type === "summary") this.timings.set(name, new Summary({ ...options, ...QUANTILES }));
    }
  }

  count(name: MetricName<"counter">, labels: MetricLabels, by = 1): void {
    this.counters.get(name)?.inc(labels, by);
  }

  observe(name: MetricName<"histogram" | "summary">, labels: MetricLabels, seconds: number): void {
    this.timings.get(name)?.observe(labels, seconds);
  }

  gauge(name: MetricName<"gauge">, read: () => Iterable<GaugeSample>): void {
    this.gauges.set(name, read);
  }

  /**
   * Gauges have a series for each pod and node. prom-client would hold them all and print them in one turn of the event
   * loop, so they are printed here, a chunk at a time, straight from the caches.
   */
  async *scrape(): AsyncIterable<string> {
    let chunk = await this.registry.metrics();
    for (const [name, read] of this.gauges) {
      chunk += `\n# HELP ${name} ${METRICS[name].help}\n# TYPE ${name} gauge\n`;
      for (const [labels, value, lasting] of read()) {
        const pairs = formatLabels(labels, lasting && memo(formatted, lasting, () => formatLabels(lasting)));
        chunk += pairs ? `${name}{${pairs}} ${value}\n` : `${name} ${value}\n`;
        if (chunk.length < CHUNK_LENGTH) continue;
        yield chunk;
        chunk = "";
        await systemClock.yieldToEventLoop?.();
      }
    }
    yield chunk;
  }
}

/** Values are the names and labels of Kubernetes objects, which JSON and Prometheus quote alike. */
function formatLabels(labels: MetricLabels, others = ""): string {
  let pairs = others;
  for (const name in labels) pairs += `${pairs && ","}${name}=${JSON.stringify(labels[name])}`;
  return pairs;
}
