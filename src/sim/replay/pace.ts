/**
 * Rations the search for consolidations. A real controller may give that a third of a core, which for a week of a large
 * cluster is days of work. Everything else that the controller does is left as it is.
 */

import type { Decision, DisruptionInput } from "../../decide/disruption/input.js";
import { decideDisruption } from "../../decide/disruption/pass.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import { nodesOf } from "../../model/move.js";
import { belongsToNode } from "../../model/pod.js";
import { pendingPods, podsOn } from "../../model/pods-by-node.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Solver } from "../../model/solver.js";
import { type Decider, inlineDecider, type JobInput, type JobName, type JobOutput } from "../../run/decider/decider.js";

/** Work is counted and not timed, so that a replay repeats. Its unit is about a millisecond of one core. */
export interface Pace {
  /** The work that each simulated millisecond earns. */
  readonly rate: number;
  /** The most that can be saved up, which is also what there is at the start. */
  readonly reserve: number;
}

/** A search waits until it has this much, which is enough to try the most wasteful nodes. */
const LEAST_SEARCH = 300;
/** A move that a search has found is offered for this long, so that the controller can confirm it. */
const OFFERED_MS = 20 * SECOND;
const RESERVE_SHARE = 1 / 4;

/** Spreads that much work evenly over a replay. */
export function paceFor(workMs: number, durationMs: number): Pace {
  return { reserve: Math.max(workMs * RESERVE_SHARE, LEAST_SEARCH), rate: (workMs * (1 - RESERVE_SHARE)) / durationMs };
}

export class PacedDecider implements Decider {
  /** How much of the simulated time the search had to wait for. */
  waitedMs = 0;
  readonly #inline: Decider;
  #balance: number;
  #at?: number;
  #found?: { readonly decision: Decision; readonly at: number };
  readonly #counted: Solver = (problem, settings) => {
    this.#balance -= workOf(problem, settings.effort === "fast");
    return this.solve(problem, settings);
  };

  constructor(
    private readonly solve: Solver,
    private readonly pace: Pace,
  ) {
    this.#inline = inlineDecider(solve);
    this.#balance = pace.reserve;
  }

  async decide<Name extends JobName>(job: Name, input: JobInput<Name>, deadlineMs: number): Promise<JobOutput<Name>> {
    if (job !== "disrupt") return this.#inline.decide(job, input, deadlineMs);
    return this.#disrupt(input as DisruptionInput) as JobOutput<Name>;
  }

  #disrupt(input: DisruptionInput): Decision {
    const { now, snapshot, externalBlockers = [], cursors = {} } = input;
    const { rate, reserve } = this.pace;
    const elapsed = now - (this.#at ?? now);
    this.waitedMs += Math.min(Math.max(LEAST_SEARCH - this.#balance, 0) / rate, elapsed);
    this.#balance = Math.min(this.#balance + elapsed * rate, reserve);
    this.#at = now;
    if (this.#balance >= LEAST_SEARCH) return this.#search(input);

    const running = new Set(snapshot.nodes.flatMap(({ name, phase }) => (phase === "running" ? name : [])));
    const { decision, at = 0 } = this.#found ?? {};
    if (decision && now <= at + OFFERED_MS && decision.moves.flatMap(nodesOf).every((name) => running.has(name)))
      return decision;
    const wakeAt = now + Math.min((LEAST_SEARCH - this.#balance) / rate, 5 * MINUTE);
    if (!needsOtherMoves(input))
      return { moves: [], blockers: new Map(), eligible: {}, placedHeadroom: [], cursors, finished: true, wakeAt };
    const blocker = { rule: "turn", message: "the replay's next search for consolidations has yet to come" } as const;
    const blocked = [...externalBlockers, { blocker, reasons: ["Underutilized" as const] }];
    const other = decideDisruption(this.solve, { ...input, externalBlockers: blocked });
    return { ...other, cursors: { ...cursors, ...other.cursors }, wakeAt: Math.min(other.wakeAt, wakeAt) };
  }

  /** It stops between two solves, so the last may leave a debt. */
  #search(input: DisruptionInput): Decision {
    this.#balance -= workOfPass(input.snapshot);
    const decision = decideDisruption(this.#counted, input, { shouldStop: () => this.#balance <= 0 });
    this.#found = decision.moves.length > 0 ? { decision, at: input.now } : undefined;
    return decision;
  }
}

/** Whether some node is empty, has drifted or has expired, or there is headroom to place. */
function needsOtherMoves({ snapshot, now, headroom = [] }: DisruptionInput): boolean {
  const isUsed = (name: string): boolean =>
    podsOn(snapshot, name).some((pod) => pod.deletedAt === undefined && !belongsToNode(pod));
  return (
    headroom.length > 0 ||
    snapshot.nodes.some(
      ({ name, phase, claim }) =>
        claim && phase === "running" && (!isUsed(name) || claim.drift || (claim.expiresAt ?? Infinity) <= now),
    )
  );
}

function workOfPass({ pods }: Snapshot): number {
  return pods.length / 300;
}

function workOf({ pods }: Snapshot, isFast: boolean): number {
  const pending = pendingPods({ pods }).length;
  return 2 + pods.length / 200 + pending * (isFast ? 0.2 : 2);
}
