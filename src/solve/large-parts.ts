/** Where a plan has several large parts, the packing of each is a job that another thread may do. */

import type { SolveHooks } from "../model/solver.js";
import { hasFewPods } from "./exact/exact.js";
import { repacked } from "./improve.js";
import { type PackingHelpers, type PackingJob, pack } from "./pack/job.js";
import type { LoadContents } from "./pack/load.js";
import type { Loads } from "./pack/search.js";
import type { Assignment } from "./place/assignment.js";
import { podCountOf } from "./problem/problem.js";
import { squeezed } from "./squeeze.js";
import type { StepBudget } from "./step-budget.js";
import { Translation } from "./translate/translation.js";

/** With fewer steps, a packing is done before another thread has started. */
const LEAST_STEPS_FOR_JOB = 2e6;

export interface Drafted {
  readonly drafts: Assignment[];
  readonly budget: StepBudget;
  readonly hooks: SolveHooks;
}

/** This thread never waits for a helper: it takes whichever result comes first. */
export class LargeParts {
  private readonly byPart = new Map<Drafted, { at: number; draft: Assignment; translation: Translation }>();
  private readonly jobs: PackingJob[];
  private readonly help?: ReturnType<PackingHelpers>;

  constructor(drafted: readonly Drafted[], helpers?: PackingHelpers) {
    const large = drafted.filter(isLarge);
    // A solve that is stopped keeps its drafts, and needs no packings.
    const parts = large.length > 1 && !large[0]!.hooks.shouldStop?.() ? large : [];
    this.jobs = parts.map((part, at) => {
      const draft = squeezed(part.drafts[0]!, part.budget);
      const translation = new Translation(draft);
      const { packing, running, bought } = translation.solution;
      this.byPart.set(part, { at, draft, translation });
      const { effort, podsInPlan } = part.budget;
      return { packing, draft: { running, bought }, effort, podsInPlan };
    });
    if (parts.length > 0) this.help = helpers?.(this.jobs);
  }

  /** Undefined for a part that is small, or is the only large one. */
  planOf(part: Drafted): Assignment | undefined {
    const job = this.byPart.get(part);
    if (!job) return undefined;
    const { at, draft, translation } = job;
    if (part.hooks.shouldStop?.()) return draft;
    const helped = (): Loads<LoadContents> | undefined => this.help?.loadsOf(at);
    const shouldStop = (): boolean => helped() !== undefined || (part.hooks.shouldStop?.() ?? false);
    const own = helped() ?? pack(this.jobs[at]!, { ...part.hooks, shouldStop });
    return repacked(draft, translation, helped() ?? own);
  }

  end(): void {
    this.help?.dismiss();
  }
}

function isLarge({ drafts, budget }: Drafted): boolean {
  const { problem, launched } = drafts[0]!;
  return (
    drafts.length === 1 &&
    launched.length > 0 &&
    !problem.devices &&
    !hasFewPods(problem) &&
    budget.patternSteps(podCountOf(problem)) >= LEAST_STEPS_FOR_JOB
  );
}
