/** Finds what removing a set of nodes is worth, in the cluster as the pass's earlier moves leave it. */
import { formatDuration, MINUTE } from "../../../model/duration.js";
import { CAPACITY_TYPE, INSTANCE_TYPE, ZONE } from "../../../model/labels.js";
import { memo } from "../../../model/memo.js";
import type { Blocker } from "../../../model/move.js";
import { MAX_HORIZON_MS } from "../../../model/move-cost.js";
import { totalPrice } from "../../../model/objective.js";
import type { Effort, Purchase } from "../../../model/plan.js";
import type { Pool } from "../../../model/pool.js";
import { destinationsOf } from "../apply.js";
import { type Candidate, onlyShrinks } from "../candidate.js";
import type { PassState } from "../pass-state.js";
import { movableOf, type Proposal, type ProposalPart, propose, savingOf } from "../proposal.js";
import { underSpotRules } from "./spot.js";
import type { Thresholds } from "./threshold.js";

export interface Evaluation {
  readonly proposal: Proposal;
  /** The hourly saving beyond the threshold. It is negative for a proposal that is not worth making. */
  readonly gain: number;
  /** Why it is not, where there is more to say than that. */
  readonly blocker?: Blocker;
}

/** What a move saves each hour. */
interface Saving {
  /** On the bill. Where commitments have paid for the nodes, it is what they are freed for. */
  readonly charges: number;
  /** On the bill, after commitments. */
  readonly cash: number;
  /** What is held against the threshold. */
  readonly worth: number;
}

/** Sums of prices are not exact. */
const ROUNDING = 1e-9;

export class Evaluator {
  private readonly known = new WeakMap<object, Map<string, Evaluation>>();

  /** Savings are taken to last as they would after `quietMs` of quiet. The `closed` nodes take no pods. */
  constructor(
    private readonly pass: PassState,
    private readonly thresholds: Thresholds,
    readonly quietMs: number,
    private readonly closed?: ReadonlySet<string>,
  ) {}

  /** The proposal may remove fewer nodes than were asked about, since every part of a move has to pay for itself. */
  evaluate(removed: readonly Candidate[], effort: Effort): Evaluation {
    const known = memo(this.known, this.pass.snapshot, () => new Map());
    return memo(known, `${effort} ${removed.map(({ node }) => node.name).sort()}`, () => {
      const whole = this.solve(removed, effort);
      const idle = whole.gain === -Infinity ? new Set<Candidate>() : this.idleNodes(whole.proposal);
      const rest = removed.filter((candidate) => !idle.has(candidate));
      if (rest.length === removed.length) return whole;
      if (rest.length === 0) return { ...whole, gain: Math.min(whole.gain, -ROUNDING) };
      const lesser = this.evaluate(rest, effort);
      // Where a spread lets two nodes become one only in the other's zone, that swap is what the saving takes.
      const isNeeded = lesser.gain < 0 && whole.gain >= 0 && [...idle].every((it) => changesZone(it, whole.proposal));
      return isNeeded ? whole : lesser;
    });
  }

  judge(proposal: Proposal): Evaluation {
    const { removed, launches, unplaced } = proposal;
    const [pod] = unplaced;
    if (pod !== undefined)
      return refused(proposal, { rule: "no place", pod, message: `pod ${pod} has no other place` });
    const { charges, cash, worth } = this.savingOf(proposal);
    const saving = cash > ROUNDING ? cash : charges;
    const gain = this.gainOf(proposal, worth);
    if (cash < -ROUNDING && charges > ROUNDING) {
      const message = "a commitment has paid for it, and would not cover what replaces it";
      return refused(proposal, { rule: "saving", message });
    }
    if (launches.length > 0 && saving <= ROUNDING) return { proposal, gain: Math.min(gain, -ROUNDING) };
    if (gain < 0) return { proposal, gain, blocker: this.tooLittle(proposal) };
    const crowded = removed.every(({ pool }) => pool.group)
      ? undefined
      : this.pass.crowdedBy(movableOf(removed), proposal);
    if (crowded !== undefined) {
      const message = `moving pod ${crowded} would leave more of its replicas on one node or in one zone`;
      return refused(proposal, { rule: "spread", pod: crowded, message });
    }
    const allowed = underSpotRules(
      affordable(proposal, Math.min(gain, saving - ROUNDING)),
      this.pass.settings.spotToSpot,
    );
    return "rule" in allowed ? refused(proposal, allowed) : { proposal: allowed, gain };
  }

  private solve(removed: readonly Candidate[], effort: Effort): Evaluation {
    const pools = this.poolsFor(removed);
    // As under Cluster Autoscaler, a preference keeps no node of a group.
    const relaxed = removed.every(({ pool }) => pool.group);
    const attempt = (allowed: readonly Pool[]): Evaluation =>
      this.judge(propose(this.pass, removed, { pools: allowed, effort, relaxed, closed: this.closed }));
    const first = attempt(pools);
    // The solver would buy a node to keep a preference, and that hides the saving.
    if (relaxed && first.gain < 0 && first.proposal.launches.length > 0) {
      const shrunk = attempt([]);
      if (shrunk.gain >= 0) return shrunk;
    }
    // The solver follows weight before price, so a heavier pool can hide a saving within the nodes' own.
    const own = pools.filter((pool) => removed.some((candidate) => candidate.pool === pool));
    const strayed = first.proposal.launches.some(({ pool }) => !own.some(({ name }) => name === pool));
    return first.gain < 0 && strayed ? attempt(own) : first;
  }

  /** Pods never move to a lighter pool to save money: provisioning follows weight, and the two must agree. */
  private poolsFor(removed: readonly Candidate[]): Pool[] {
    if (removed.some(({ pool }) => onlyShrinks(pool))) return [];
    const weight = Math.min(...removed.map(({ pool }) => pool.weight));
    return this.pass.snapshot.pools.filter((pool) => pool.weight >= weight && !onlyShrinks(pool));
  }

  private gainOf(part: ProposalPart, worth = this.savingOf(part).worth): number {
    return worth - this.thresholds.ofMove(part, this.quietMs) + ROUNDING;
  }

  /** A move has to lower both the cost and the bill, so no pod is evicted only for a liking for other hardware. */
  private savingOf({ removed, launches, existingNodes }: ProposalPart): Saving {
    const { nodeCostPerHour } = this.pass.settings.plan;
    const billing = this.pass.billing();
    const change = { removed: removed.map(({ node }) => node), nodes: launches, existingNodes };
    const { total, covered } = billing.billOfChange(change);
    const [cash, charges] = [-total, -total - covered];
    const fewerNodes = nodeCostPerHour * (removed.length - launches.length);
    const worth = Math.min(-billing.costOfChange(change), charges + fewerNodes);
    return { charges, cash, worth: covered > ROUNDING ? cash + fewerNodes : worth };
  }

  /** The nodes that a proposal takes for nothing: those that it swaps for their like, or else those of parts that lose. */
  private idleNodes(proposal: Proposal): Set<Candidate> {
    const { removed, launches } = proposal;
    const dearestFirst = removed.toSorted(
      (a, b) => this.thresholds.evictionCostOf(b) - this.thresholds.evictionCostOf(a),
    );
    const swapped = new Set<Candidate>();
    for (const { pool, instanceType, capacityType, pricePerHour } of launches) {
      const like = dearestFirst.find(
        (each) =>
          !swapped.has(each) &&
          each.pool.name === pool &&
          each.node.labels[INSTANCE_TYPE] === instanceType &&
          (each.node.labels[CAPACITY_TYPE] ?? capacityType) === capacityType &&
          each.price <= pricePerHour + ROUNDING,
      );
      if (like) swapped.add(like);
    }
    if (swapped.size > 0) return swapped;
    const parts = partsOf(proposal);
    return new Set(parts.length > 1 ? parts.flatMap((part) => (this.gainOf(part) < 0 ? part.removed : [])) : []);
  }

  private tooLittle(proposal: Proposal): Blocker {
    const figure = (amount: number): number => Number(amount.toPrecision(3));
    const [saving, threshold] = [this.savingOf(proposal).worth, this.thresholds.ofMove(proposal, this.quietMs)];
    const horizonMs = this.thresholds.horizonOf(savingOf(proposal), this.quietMs);
    const horizon = formatDuration(Math.ceil(horizonMs / MINUTE) * MINUTE);
    const why =
      horizonMs < MAX_HORIZON_MS ? `, since the workload has changed lately and a saving may last only ${horizon}` : "";
    return {
      rule: "saving",
      message: `moving its pods would save ${figure(saving)} an hour, and the threshold is ${figure(threshold)}${why}`,
    };
  }
}

/** Whether the proposal launches the node's type again, and only in other zones. */
function changesZone({ node: { labels } }: Candidate, { launches }: Proposal): boolean {
  const alike = launches.filter(({ instanceType }) => instanceType === labels[INSTANCE_TYPE]);
  return alike.length > 0 && alike.every(({ zone }) => zone !== labels[ZONE]);
}

function refused(proposal: Proposal, blocker: Blocker): Evaluation {
  return { proposal, gain: -Infinity, blocker };
}

/** Splits a proposal into the parts that share no new node. */
function partsOf({ removed, launches }: Proposal): ProposalPart[] {
  const destinations = destinationsOf(launches);
  let parts: ProposalPart[] = [];
  for (const candidate of removed) {
    const names = new Set(candidate.movable.map(({ id }) => destinations.get(id)));
    const joined = parts.filter((part) => part.launches.some(({ name }) => names.has(name)));
    for (const { name } of joined.flatMap((part) => part.launches)) names.add(name);
    const merged = {
      removed: [...joined.flatMap((part) => part.removed), candidate],
      launches: launches.filter(({ name }) => names.has(name)),
    };
    parts = [...parts.filter((part) => !joined.includes(part)), merged];
  }
  return parts;
}

/** Keeps the alternatives with which the move would still pay, even if every launch fell back on its dearest. */
function affordable(proposal: Proposal, slack: number): Proposal {
  const markup = 1 + slack / totalPrice(proposal.launches);
  const costOf = ({ pricePerHour, costPerHour = pricePerHour }: Purchase): number => costPerHour;
  const launches = proposal.launches.map((launch) => ({
    ...launch,
    alternatives: launch.alternatives.filter(
      (other) => other.pricePerHour <= launch.pricePerHour * markup && costOf(other) <= costOf(launch) * markup,
    ),
  }));
  return { ...proposal, launches };
}
