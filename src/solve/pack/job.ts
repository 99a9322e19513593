/** A packing as plain data, so that any thread can solve it, and all find the same loads. */
import type { Effort } from "../../model/plan.js";
import type { SolveHooks } from "../../model/solver.js";
import { StepBudget } from "../step-budget.js";
import { BinLoad, type LoadContents } from "./load.js";
import { optimise } from "./optimise.js";
import type { Packing } from "./packing.js";
import type { Loads } from "./search.js";
import { PackingSolution } from "./solution.js";

/** It must survive a structured clone, so its packing has no devices. */
export interface PackingJob {
  readonly packing: Packing;
  readonly draft: Loads<LoadContents>;
  readonly effort: Effort;
  readonly podsInPlan: number;
}

/** Sets other threads to work on some jobs, from the last one back. The caller goes through them from the first. */
export type PackingHelpers = (jobs: readonly PackingJob[]) => {
  /** The job's loads, if a helper has finished it. No helper begins it, or one before it, after this call. */
  loadsOf(job: number): Loads<LoadContents> | undefined;
  dismiss(): void;
};

export function pack({ packing, draft, effort, podsInPlan }: PackingJob, hooks?: SolveHooks): Loads {
  const revived = ({ bin, items, amounts }: LoadContents): BinLoad => new BinLoad(bin, items, amounts);
  const solution = new PackingSolution(packing, draft.running.map(revived), draft.bought.map(revived));
  const budget = new StepBudget(effort, podsInPlan, hooks);
  budget.reached(solution.price);
  return optimise(solution, budget, 1);
}
