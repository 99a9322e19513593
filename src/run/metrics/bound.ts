import { MINUTE } from "../../model/duration.js";
import type { Decider } from "../decider/decider.js";
import { type LoopDeps, periodically } from "../loop.js";
import type { RunSettings } from "../settings.js";
import type { Cluster } from "../state/cluster.js";

interface BoundDeps extends LoopDeps {
  readonly settings: RunSettings;
  readonly decider: Decider;
  readonly cluster: Cluster;
}

const INTERVAL_MS = 10 * MINUTE;

/** Keeps the lower bound on the whole cluster's price. That takes a solve, so it is done only while somebody scrapes. */
export function lowerBoundGauge(deps: BoundDeps): Promise<void> {
  const { cluster, decider, metrics, settings, signal } = deps;
  let last: { readonly revision: number; readonly perHour: number } | undefined;
  let isScraped = false;
  const loop = periodically(deps, "metrics.bound", INTERVAL_MS, async () => {
    const { revision, problem, providers } = cluster;
    if (!isScraped || problem || revision === last?.revision || providers.some(({ ready }) => !ready)) return;
    isScraped = false;
    const input = { snapshot: cluster.snapshot(), settings: { ...settings.plan, effort: "fast" as const } };
    last = { revision, perHour: await decider.decide("bound", input, settings.solveDeadlineMs) };
  });
  metrics.gauge("dovetail_cluster_lower_bound_per_hour", () => {
    isScraped = true;
    if (!last) loop.trigger();
    return last ? [[{}, last.perHour]] : [];
  });
  return loop.run(signal);
}
