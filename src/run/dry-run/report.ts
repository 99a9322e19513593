/** Says in logs and metrics what the controller would do, each thing once for as long as it holds. */

import { SECOND } from "../../model/duration.js";
import { groupBy } from "../../model/group-by.js";
import { type Move, nodesOf } from "../../model/move.js";
import type { Plan, PlannedNode } from "../../model/plan.js";
import type { Decider } from "../decider/decider.js";
import { previewDisruption } from "../disruption/disruption.js";
import { removalReason } from "../disruption/words.js";
import { type LoopDeps, repeat } from "../loop.js";
import { type GaugeSample, totals } from "../metrics/metrics.js";
import { planning } from "../provision/provisioner.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";

interface DryRunReportDeps extends LoopDeps, Uses<"kube" | "settings"> {
  readonly decider: Decider;
  readonly cluster: Cluster;
}

const DISRUPTION_INTERVAL_MS = 30 * SECOND;

type LogFields = Readonly<Record<string, unknown>>;

export function reportLaunches(
  deps: Pick<DryRunReportDeps, "clock" | "log" | "settings" | "signal" | "decider" | "metrics" | "cluster" | "loops">,
): Promise<void> {
  const { metrics } = deps;
  const [sayLaunches, sayUnplaced] = [news(deps, "would launch nodes"), news(deps, "would leave pods pending")];
  let nodes: readonly PlannedNode[] = [];
  const byPool = (amount: (node: PlannedNode) => number): GaugeSample[] =>
    totals(nodes, ({ pool, capacityType }) => ({ nodepool: pool, capacity_type: capacityType }), amount);
  metrics.gauge("dovetail_dry_run_launch_nodes", () => byPool(() => 1));
  metrics.gauge("dovetail_dry_run_launch_price_per_hour", () => byPool(({ pricePerHour }) => pricePerHour));
  return planning(deps, async (plan) => {
    nodes = plan.nodes;
    sayLaunches(purchasesIn(plan));
    sayUnplaced(refusalsIn(plan));
  });
}

export function reportMoves(deps: DryRunReportDeps): Promise<void> {
  const { metrics, clock, signal } = deps;
  const preview = previewDisruption(deps);
  const say = news(deps, "would disrupt nodes");
  let moves: readonly Move[] = [];
  const byReason = (amount: (move: Move) => number): GaugeSample[] =>
    totals(moves, ({ reason }) => ({ reason: removalReason(reason) }), amount);
  metrics.gauge("dovetail_dry_run_disrupt_nodes", () => byReason((move) => nodesOf(move).length));
  metrics.gauge("dovetail_dry_run_savings_per_hour", () => byReason(({ savingPerHour }) => savingPerHour));
  return repeat(deps, "disruption", DISRUPTION_INTERVAL_MS, async () => {
    // The first decision has to wait for the instance types, which take far less than an interval.
    let decision = await preview();
    for (let waited = 0; !decision && waited < DISRUPTION_INTERVAL_MS && !signal.aborted; waited += SECOND) {
      await clock.sleep(SECOND, signal);
      decision = await preview();
    }
    moves = decision?.moves ?? moves;
    say(
      moves.map((move) => ({
        reason: move.reason,
        nodes: nodesOf(move),
        replacements: move.launches.map(({ instanceType }) => instanceType),
        savingPerHour: move.savingPerHour,
        evictions: move.evictions,
      })),
    );
  });
}

function purchasesIn({ nodes }: Plan): LogFields[] {
  const alike = groupBy(nodes, (node) => [node.pool, node.instanceType, node.zone, node.capacityType].join());
  return [...alike.values()].flatMap((group) =>
    group.slice(0, 1).map(({ pool: nodePool, instanceType, zone, capacityType, pricePerHour, pods }) => ({
      nodePool,
      instanceType,
      zone,
      capacityType,
      nodes: group.length,
      pricePerHour: pricePerHour * group.length,
      pods: group.reduce((total, node) => total + node.pods.length, 0),
      firstPod: pods[0],
    })),
  );
}

function refusalsIn({ unschedulable }: Plan): LogFields[] {
  const alike = groupBy(unschedulable, ({ reason }) => reason);
  return [...alike].map(([reason, group]) => ({ reason, pods: group.length, firstPod: group[0]?.pod }));
}

/** Gives a function that logs those of its lines that it was not given the last time. */
function news({ log }: Pick<DryRunReportDeps, "log">, message: string): (lines: readonly LogFields[]) => void {
  let known = new Set<string>();
  return (lines) => {
    for (const fields of lines) if (!known.has(JSON.stringify(fields))) log.info({ dryRun: true, ...fields }, message);
    known = new Set(lines.map((fields) => JSON.stringify(fields)));
  };
}
