/**
 * Consolidation is a search for the set of nodes whose pods, solved again together with the free room elsewhere, gain
 * most. It starts with the nodes that waste most for each eviction, and then gives every other node its turn.
 */
import { groupBy } from "../../../model/group-by.js";
import type { Candidate } from "../candidate.js";
import type { Draft } from "../draft.js";
import { type Turn, takeTurns } from "../rota.js";
import { stage } from "../stage.js";
import { type Appraisal, Appraiser, onlyShrinks } from "./appraiser.js";
import { distinct, mixes, prefixes, withinReach } from "./neighbourhoods.js";
import { refine } from "./refine.js";
import { isSpot } from "./spot.js";
import { Survey } from "./survey.js";

const WORK_ON_WORST = 3000;
const WORK_ON_TURNS = 1500;

export function consolidate(draft: Draft, candidates: readonly Candidate[], from?: Turn): Turn | undefined {
  const open = candidates.filter((candidate) => draft.isOpen(candidate, "Underutilized"));
  if (open.length === 0) return undefined;
  const search = new Search(draft, open);
  // A pass that goes on from another has nothing new to learn from the worst nodes.
  if (!from || from.tried === 0) search.takeWorst();
  return search.takeTurns(from);
}

class Search {
  private readonly appraiser: Appraiser;
  private readonly survey: Survey;
  /** Nodes that may share a move, the worst first. */
  private readonly lanes: readonly (readonly Candidate[])[];

  constructor(
    private readonly draft: Draft,
    private readonly candidates: readonly Candidate[],
  ) {
    this.appraiser = new Appraiser(draft);
    this.survey = new Survey(draft);
    const scored = candidates.map((candidate) => ({
      candidate,
      score:
        (this.survey.wasteOf(candidate) - this.appraiser.thresholdOf(candidate)) / Math.max(candidate.evictions, 1),
    }));
    const ranked = scored.sort((a, b) => b.score - a.score).map(({ candidate }) => candidate);
    const laneOf = (each: Candidate): unknown =>
      onlyShrinks(each.pool) ? "shrinks" : !draft.settings.spotToSpot && isSpot(each);
    this.lanes = [...groupBy(ranked, laneOf).values()];
  }

  takeWorst(): void {
    const hasTime = this.draft.allot(WORK_ON_WORST);
    for (const lane of this.lanes) {
      for (let found = true; found && hasTime(); ) {
        const sets = prefixes(withinReach(this.draft, lane));
        found = this.adoptBest(sets, lane, hasTime);
      }
    }
  }

  takeTurns(from: Turn | undefined): Turn | undefined {
    const hasTime = this.draft.allot(WORK_ON_TURNS);
    const { nodeCostPerHour } = this.draft.settings.plan;
    const hopeful = this.candidates.filter(
      (candidate) => this.survey.ceilingOf(candidate) + nodeCostPerHour >= this.appraiser.thresholdOf(candidate),
    );
    const sets = [...distinct(hopeful).map((candidate) => [candidate]), ...this.lanes.flatMap(mixes)];
    return takeTurns(sets, from, (set) => {
      const reach = withinReach(this.draft, set);
      const lane = this.lanes.find((nodes) => nodes.some((node) => node === reach[0]));
      if (lane) this.adoptBest([reach], lane, hasTime);
      return hasTime();
    });
  }

  /** Says whether one of the sets gave a move. */
  private adoptBest(sets: readonly Candidate[][], lane: readonly Candidate[], hasTime: () => boolean): boolean {
    const appraisals: Appraisal[] = [];
    for (const set of sets) {
      appraisals.push(this.appraisePlaceable(set));
      if (!hasTime()) break;
    }
    const [best] = appraisals.sort((a, b) => b.gain - a.gain || 0);
    if (!best) return false;
    const refined = refine(this.draft, this.appraiser, best, lane, hasTime);
    for (const { proposal, gain } of new Set([refined, ...appraisals])) {
      if (gain < 0) continue;
      const staged = stage(this.draft, proposal, "Underutilized");
      if ("steps" in staged) {
        this.draft.adopt([staged]);
        return true;
      }
      const [only, second] = proposal.removed;
      if (only && !second) this.draft.keep(only, staged);
    }
    return false;
  }

  /** Leaves out the nodes whose pods have no other place, so that they don't spoil the set for the rest. */
  private appraisePlaceable(set: readonly Candidate[]): Appraisal {
    const appraisal = this.appraiser.appraise(set, "fast");
    const [only, second] = set;
    if (only && !second && appraisal.hold) this.draft.keep(only, appraisal.hold);
    const unplaced = new Set(appraisal.proposal.unplaced);
    const rest = set.filter(({ movable }) => !movable.some(({ id }) => unplaced.has(id)));
    return rest.length === 0 || rest.length === set.length ? appraisal : this.appraiser.appraise(rest, "fast");
  }
}
