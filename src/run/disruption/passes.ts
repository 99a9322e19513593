/** Runs a pass whenever the cluster or the time calls for one, and begins its moves. */
import type { Decision, Embargo } from "../../decide/disruption/input.js";
import { startOver } from "../../decide/disruption/rota.js";
import { isConsolidation } from "../../decide/disruption/rules.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import { INSTANCE_TYPE } from "../../model/labels.js";
import { type Move, nodesOf } from "../../model/move.js";
import type { Context } from "../context.js";
import { workOn } from "../loop.js";
import { isOvertaken } from "./begin.js";
import type { Buffers } from "./buffers.js";
import { isKnown, snapshotOf } from "./inspect.js";
import type { Moves } from "./moves.js";
import { pauseOf } from "./pause.js";
import { movesUnderWay } from "./record.js";
import { countMove, reportHolds } from "./report.js";
import { haltOf } from "./rollout.js";

const POLL_MS = 10 * SECOND;
const DEADLINE_MS = MINUTE;
/** A consolidation must still be wanted this long after it was first found, as the cluster may be in mid-change. */
const CONFIRM_MS = 15 * SECOND;
/** One consolidation waits this long for another to end, so that it doesn't plan around a cluster that is half moved. */
const COURTESY_MS = 5 * MINUTE;

export class Passes {
  /** The last decision, and what it was made from. */
  last?: { readonly decision: Decision; readonly basis: string };
  /** By node, since when every pass has wanted to consolidate it. */
  private wantedSince = new Map<string, number>();

  constructor(
    private readonly context: Context,
    private readonly moves: Moves,
    private readonly buffers: Buffers,
  ) {}

  run(): Promise<void> {
    const queue = workOn(this.context, "disruption", () => this.reconcile(), {
      backoff: { baseMs: POLL_MS, maxMs: MINUTE },
    });
    queue.add("pass");
    return queue.run(this.context.signal);
  }

  private async reconcile(): Promise<number> {
    const { cluster, clock } = this.context;
    if (!isKnown(cluster) || !this.buffers.known) return POLL_MS;
    const start = clock.now();
    const decision = await this.decide(start);
    const spent = clock.now() - start;
    reportHolds(this.context, decision.holds);
    const confirmedAt = await this.begin(decision.moves, start);
    // A cluster that never stops changing gets a third of a core at most.
    return Math.max(Math.min(POLL_MS, confirmedAt - clock.now()), 2 * spent);
  }

  private async decide(now: number): Promise<Decision> {
    const { cluster, decider, settings, metrics, clock } = this.context;
    const embargoes = this.embargoes(now);
    const basis = JSON.stringify([cluster.revision, this.buffers.revision, embargoes]);
    const { decision: previous } = this.last ?? {};
    const unchanged = previous && basis === this.last?.basis && now < previous.wakeAt;
    if (unchanged && (previous.finished || previous.moves.length > 0)) return previous;

    const snapshot = snapshotOf(cluster);
    // Where replacements don't join, consolidation may still remove nodes.
    const pools = snapshot.pools.map((pool) => {
      const halt = haltOf(cluster, pool.name);
      return halt ? { ...pool, blocked: halt.message } : pool;
    });
    const input = {
      snapshot: { ...snapshot, pools },
      now,
      settings: {
        plan: settings.plan,
        minSaving: settings.minSavingPercent / 100,
        spotToSpot: settings.featureGates.SpotToSpotConsolidation,
      },
      embargoes,
      headroom: this.buffers.pods(),
      turns: unchanged ? previous.turns : startOver(previous?.turns ?? {}),
    };
    const decision = await decider.decide("disrupt", input, DEADLINE_MS);
    metrics.observe(
      "karpenter_voluntary_disruption_decision_evaluation_duration_seconds",
      {},
      (clock.now() - now) / SECOND,
    );
    this.last = { decision, basis };
    this.buffers.noteSeated(input.headroom, decision.seated);
    return decision;
  }

  private embargoes(now: number): Embargo[] {
    const { cluster } = this.context;
    const paused = pauseOf(cluster);
    const embargoes: Embargo[] = paused ? [{ hold: paused }] : [];
    for (const { name: pool } of cluster.pools()) {
      const hold = haltOf(cluster, pool);
      if (hold) embargoes.push({ hold, pool, reasons: ["Drifted", "Expired"] });
    }
    const underWay = movesUnderWay(cluster);
    const awaited = [...cluster.places.destinations(), ...underWay.flatMap(({ launches }) => Object.keys(launches))];
    const nodes = awaited.flatMap((key) => cluster.member(key)?.name ?? []).sort();
    embargoes.push({ nodes, hold: { rule: "destination", message: "pods are on their way to it" } });
    if (underWay.some(({ reason, startedAt }) => reason === "Underutilized" && now < startedAt + COURTESY_MS)) {
      embargoes.push({
        reasons: ["Underutilized"],
        hold: { rule: "turn", message: "another consolidation is under way" },
      });
    }
    return [...embargoes, ...this.moves.setbacks.embargoes(now)];
  }

  /** Gives the time when the first move that it held back will be confirmed. */
  private async begin(moves: readonly Move[], now: number): Promise<number> {
    const { context } = this;
    const wanted = moves.filter(({ reason }) => isConsolidation(reason)).flatMap(nodesOf);
    this.wantedSince = new Map(wanted.map((name) => [name, this.wantedSince.get(name) ?? now]));
    const keys = new Map<string, string>();
    let next = Infinity;
    for (const move of moves) {
      const names = nodesOf(move);
      const confirmedAt = CONFIRM_MS + Math.min(...names.map((name) => this.wantedSince.get(name) ?? -Infinity));
      if (context.clock.now() < confirmedAt) {
        next = Math.min(next, confirmedAt);
        continue;
      }
      // Whatever comes of it, this decision is spent.
      if (this.last) this.last = { ...this.last, basis: "" };
      if (pauseOf(context.cluster) || isOvertaken(context, move)) continue;
      if (move.reason === "Underutilized" && !this.moves.setbacks.admit(this.likenessOf(move), names, now)) continue;
      countMove(context, move);
      await this.moves.begin(move, keys);
    }
    return next;
  }

  /** Equal for moves that take the same workloads off the same types. */
  private likenessOf(move: Move): string {
    const { cluster } = this.context;
    const nodes = nodesOf(move).map((name) => {
      const owners = cluster.podsOn(name).map(({ pod }) => pod.owner?.name ?? pod.id);
      return `${cluster.nodes.get(name)?.metadata.labels[INSTANCE_TYPE]} ${owners.sort()}`;
    });
    return nodes.sort().join(" ");
  }
}
