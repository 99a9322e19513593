/** Measures one controller's process from outside. It reads /proc, so it needs Linux. */
import { readFileSync } from "node:fs";
import { SECOND } from "../../src/model/duration.js";
import type { RunningController } from "../../test/live.js";

const TICKS_PER_SECOND = 100;
const SCRAPE_MS = 30 * SECOND;
/** The period at which the controller samples its event loop, which each sample includes. */
const SAMPLE_MS = 50;

/** Scrapes its metrics as Prometheus would. */
export class Gauge {
  longestStallMs = 0;
  /** Of disruption, as of the last scrape. */
  passes = 0;
  private readonly timer = setInterval(() => this.scrape().catch(() => {}), SCRAPE_MS).unref();

  constructor(readonly controller: RunningController) {}

  async scrape(): Promise<string> {
    const metrics = await this.controller.metrics();
    const lag = /^nodejs_eventloop_lag_max_seconds (\S+)/m.exec(metrics)?.[1];
    this.longestStallMs = Math.max(this.longestStallMs, Number(lag) * SECOND - SAMPLE_MS);
    this.passes = Number(/_decision_evaluation_duration_seconds_count\S* (\d+)/.exec(metrics)?.[1] ?? 0);
    return metrics;
  }

  stop(): void {
    clearInterval(this.timer);
  }

  /** `VmRSS` is now, `VmHWM` the most so far. */
  memoryMib(field: "VmRSS" | "VmHWM"): number {
    return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(this.read("status"))?.[1]) / 1024;
  }

  cpuSeconds(): number {
    const [user, system] = this.read("stat").split(") ")[1]?.split(" ").slice(11) ?? [];
    return (Number(user) + Number(system)) / TICKS_PER_SECOND;
  }

  /** When it logged each of these messages. */
  timesOf(message: string): number[] {
    const lines = this.controller.child.output().split("\n");
    return lines
      .filter((line) => line.includes(`"${message}"`))
      .map((line) => Date.parse(/"time":"(.*?)"/.exec(line)?.[1] ?? ""));
  }

  private read(file: string): string {
    return readFileSync(`/proc/${this.controller.child.pid}/${file}`, "utf8");
  }
}
