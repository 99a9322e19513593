/**
 * Consolidation is a search for the set of nodes whose pods, solved again together with the free room elsewhere, gain
 * most. It first looks for where the cluster should end up if the workload stays as it is, and goes there in one move if
 * that pays even now, or waits for it if it is large and soon will. Otherwise it takes only what pays now, and then
 * gives every other node its turn.
 */

import { HOUR, MINUTE } from "../../../model/duration.js";
import { groupBy } from "../../../model/group-by.js";
import { AT_REST_MS, MAX_HORIZON_MS } from "../../../model/move-cost.js";
import { type Candidate, onlyShrinks, total } from "../candidate.js";
import type { PassState } from "../pass-state.js";
import { savingOf } from "../proposal.js";
import { type Cursor, roundRobin } from "../round-robin.js";
import { stage } from "../stage.js";
import { type Evaluation, Evaluator } from "./evaluator.js";
import { distinct, mixes, prefixes, withinReach } from "./neighbourhoods.js";
import { isSpot } from "./spot.js";
import { Thresholds } from "./threshold.js";
import { WasteEstimates } from "./waste.js";

const WORK_ON_WORST = 3000;
const WORK_ON_TURNS = 1500;
/**
 * A cluster of more nodes than this needs many moves, so each gets only a share of that work to improve on a set that
 * pays. The search for all of them then grows with the cluster, and not with its square.
 */
const FULL_SEARCH_NODES = 100;
/** How many other nodes are tried inside a set. */
const BREADTH = 8;
/** Free room comes in pieces, so a set's pods need more of it than they request. */
const ROOM_MARGIN = 1.25;
/** A move with a large saving is waited for, if it will pay after this much quiet. */
const SOON_MS = 2 * MINUTE;

type Lane = readonly Candidate[];

export function consolidate(pass: PassState, candidates: readonly Candidate[], from?: Cursor): Cursor | undefined {
  const open = candidates.filter((candidate) => pass.isOpen(candidate, "Underutilized"));
  if (open.length === 0) return undefined;
  const search = new Search(pass, open);
  // A pass that goes on from another has nothing new to learn from the worst nodes.
  const hasMore = (!from || from.tried === 0) && search.takeWorst();
  if (search.isWaiting) return undefined;
  // Small moves would use up room and budget that the next large one needs.
  return hasMore ? { next: from?.next ?? 0, tried: 0 } : search.takeTurns(from);
}

class Search {
  /** Smaller moves would send pods to nodes that the move it waits for removes. */
  isWaiting = false;
  private readonly estimates: WasteEstimates;
  private readonly thresholds: Thresholds;
  /** With the horizon that holds now. */
  private readonly evaluator: Evaluator;
  /** Nodes that may share a move. Those that waste most for what their evictions cost come first. */
  private readonly lanes: ReadonlyMap<unknown, Lane>;
  /** The nodes that waste more than removing them has to save. */
  private readonly wasteful: ReadonlySet<Candidate>;
  private hasTime: () => boolean = () => true;

  constructor(
    private readonly pass: PassState,
    private readonly candidates: readonly Candidate[],
  ) {
    this.estimates = new WasteEstimates(pass);
    this.thresholds = new Thresholds(pass, this.estimates);
    this.evaluator = new Evaluator(pass, this.thresholds, pass.quietMs);
    const scored = candidates.map((candidate) => {
      const reluctance = this.thresholds.reluctanceOf(candidate);
      const cost = this.thresholds.evictionCostOf(candidate) + (reluctance * MAX_HORIZON_MS) / HOUR;
      const surplus = this.estimates.wasteOf(candidate) - this.thresholds.ofNode(candidate, MAX_HORIZON_MS);
      return { candidate, surplus, score: (surplus - reluctance) / (cost || Number.EPSILON) };
    });
    this.wasteful = new Set(scored.filter(({ surplus }) => surplus > 0).map(({ candidate }) => candidate));
    const ranked = scored.sort((a, b) => b.score - a.score).map(({ candidate }) => candidate);
    this.lanes = groupBy(ranked, (candidate) => this.laneKeyOf(candidate));
  }

  /** Says whether it was still finding moves when its time ran out. */
  takeWorst(): boolean {
    const { pass, thresholds } = this;
    let found = false;
    this.hasTime = pass.allot(WORK_ON_WORST * pass.workScale);
    for (const lane of this.lanes.values()) {
      while (!this.isWaiting && this.hasTime()) {
        const reach = withinReach(pass, lane);
        const sets = prefixes(reach).filter((set) => this.mayPay(set));
        const closed = this.laterToGo(lane, reach);
        // The largest sets come first, since they are where the cluster should end up.
        found = [...new Set([AT_REST_MS, pass.quietMs])].some(
          (quietMs) =>
            !this.isWaiting &&
            this.adoptBest(new Evaluator(pass, thresholds, quietMs, closed), sets.toReversed(), reach),
        );
        if (!found) break;
      }
    }
    return found && !this.hasTime();
  }

  takeTurns(from: Cursor | undefined): Cursor | undefined {
    const { pass } = this;
    this.hasTime = pass.allot(WORK_ON_TURNS * pass.workScale);
    const hopeful = this.candidates.filter((each) => this.mayPay([each], this.estimates.ceilingOf(each)));
    const sets = [...distinct(hopeful).map((candidate) => [candidate]), ...[...this.lanes.values()].flatMap(mixes)];
    return roundRobin(sets, from, (set) => {
      const reach = withinReach(pass, set);
      const lane = reach[0] && this.lanes.get(this.laneKeyOf(reach[0]));
      if (lane && (reach.length === 1 || this.mayPay(reach))) this.adoptBest(this.evaluator, [reach], lane);
      return this.hasTime();
    });
  }

  private laneKeyOf(candidate: Candidate): unknown {
    return onlyShrinks(candidate.pool) ? "shrinks" : !this.pass.settings.spotToSpot && isSpot(candidate);
  }

  /** Whether a move that saves `ceiling` would pay now, or be waited for. By default that is all that the nodes cost. */
  private mayPay(set: readonly Candidate[], ceiling = total(set, (each) => this.estimates.chargesOf(each))): boolean {
    const { pass, thresholds } = this;
    const most = Math.min(ceiling, this.estimates.wasteOfCluster) + set.length * pass.settings.plan.nodeCostPerHour;
    const quietMs = thresholds.isLarge(most) ? Math.max(pass.quietMs, SOON_MS) : pass.quietMs;
    return most >= thresholds.leastFor(set, most, quietMs);
  }

  /**
   * The wasteful nodes that one move can't reach. Pods that went there would soon be evicted again, or would keep the
   * node. Only the best of them stay open, with about the room that this move needs.
   */
  private laterToGo(lane: Lane, reach: readonly Candidate[]): Set<string> {
    const { pass, estimates } = this;
    const later = lane.filter((each) => !reach.includes(each) && !pass.isTouched(each.node.name) && !each.pool.group);
    let needed = ROOM_MARGIN * total(reach, (candidate) => estimates.valueOf(candidate));
    const closed = new Set<string>();
    for (const candidate of later.toReversed()) {
      const isKept = !this.wasteful.has(candidate) || (needed > 0 && !estimates.isOverpriced(candidate));
      if (isKept) needed -= estimates.wasteOf(candidate);
      else closed.add(candidate.node.name);
    }
    return closed;
  }

  /** Says whether one of the sets gave a move. It is chosen by the evaluator's horizon, and has to pay by the pass's. */
  private adoptBest(evaluator: Evaluator, sets: readonly Candidate[][], lane: Lane): boolean {
    const evaluations: Evaluation[] = [];
    let mayImprove: (() => boolean) | undefined;
    const goesOn = (): boolean => this.hasTime() && (mayImprove?.() ?? true);
    for (const set of sets) {
      const evaluation = this.evaluatePlaceable(evaluator, set);
      evaluations.push(evaluation);
      if (evaluation.gain >= 0)
        mayImprove ??= this.pass.allot((WORK_ON_WORST * FULL_SEARCH_NODES) / this.pass.before.nodes.length);
      if (!goesOn()) break;
    }
    const [best] = evaluations.sort((a, b) => this.compare(b, a));
    const isTarget = evaluator.quietMs > this.pass.quietMs;
    if (!best || best.gain < 0) return false;
    const asOfNow = isTarget ? this.evaluator.judge(best.proposal) : best;
    if (asOfNow.gain < 0) {
      this.waitIfWorth(asOfNow);
      return false;
    }
    for (const { proposal, gain } of new Set([this.refine(evaluator, best, lane, goesOn), ...evaluations])) {
      const now = gain >= 0 && this.evaluator.judge(proposal);
      if (!now || now.gain < 0) continue;
      const staged = stage(this.pass, now.proposal, "Underutilized");
      if ("steps" in staged) {
        this.pass.adopt([staged]);
        return true;
      }
      const [only, second] = proposal.removed;
      if (only && !second) this.pass.keep(only, staged);
    }
    return false;
  }

  /** Positive if the first is the better move. One that pays is better than one that doesn't. */
  private compare(a: Evaluation, b: Evaluation): number {
    const meritOf = ({ gain, proposal }: Evaluation): number =>
      gain - total(proposal.removed, (candidate) => this.thresholds.reluctanceOf(candidate));
    return Number(a.gain >= 0) - Number(b.gain >= 0) || meritOf(a) - meritOf(b) || 0;
  }

  private waitIfWorth({ proposal: target, blocker }: Evaluation): void {
    const { pass, thresholds } = this;
    const soon = new Evaluator(pass, thresholds, SOON_MS);
    this.isWaiting = thresholds.isLarge(savingOf(target)) && soon.judge(target).gain >= 0;
    if (this.isWaiting && blocker) for (const candidate of target.removed) pass.keep(candidate, blocker);
  }

  /** Leaves out the nodes whose pods fit nowhere else, so that they don't spoil the set for the rest. */
  private evaluatePlaceable(evaluator: Evaluator, set: readonly Candidate[]): Evaluation {
    const evaluation = evaluator.evaluate(set, "fast");
    const [only, second] = set;
    if (only && !second && evaluation.blocker && evaluator === this.evaluator) this.pass.keep(only, evaluation.blocker);
    const stuck = new Set([...evaluation.proposal.unplaced, evaluation.blocker?.pod]);
    const rest = set.filter(({ movable }) => !movable.some(({ id }) => stuck.has(id)));
    return rest.length === 0 || rest.length === set.length ? evaluation : evaluator.evaluate(rest, "fast");
  }

  /** Improves a set one node at a time, so that as many nodes stay as pays. */
  private refine(evaluator: Evaluator, start: Evaluation, lane: Lane, goesOn: () => boolean): Evaluation {
    const { pass } = this;
    let best = start;
    const improves = (set: readonly Candidate[]): boolean => {
      if (set.length === 0 || !goesOn()) return false;
      const evaluation = evaluator.evaluate(set, "fast");
      if (this.compare(evaluation, best) > 0) best = evaluation;
      return best === evaluation;
    };
    const others = lane.filter((node) => !start.proposal.removed.includes(node) && pass.isOpen(node, "Underutilized"));
    for (const added of others.slice(0, BREADTH)) {
      if (!goesOn()) break;
      const set = lane.filter((node) => node === added || best.proposal.removed.includes(node));
      if (withinReach(pass, set).length === set.length) improves(set);
    }
    // The nodes that waste least come first, so after a run of misses the rest are even less likely to stay.
    let misses = 0;
    for (const spared of best.proposal.removed.toReversed()) {
      if (!best.proposal.removed.includes(spared)) continue;
      misses = improves(best.proposal.removed.filter((node) => node !== spared)) ? 0 : misses + 1;
      if (misses === BREADTH) break;
    }
    const thorough = evaluator.evaluate(best.proposal.removed, pass.settings.plan.effort);
    return this.compare(thorough, best) > 0 ? thorough : best;
  }
}
