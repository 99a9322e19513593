import type { SolveHooks, Solver } from "../../model/solver.js";
import { JOBS } from "./jobs.js";

export type JobName = keyof typeof JOBS;
export type JobInput<Name extends JobName> = Parameters<(typeof JOBS)[Name]>[1];
export type JobOutput<Name extends JobName> = ReturnType<(typeof JOBS)[Name]>;

export interface Decider {
  /** After `deadlineMs` the job is asked to stop, and gives the best that it has. */
  decide<Name extends JobName>(job: Name, input: JobInput<Name>, deadlineMs: number): Promise<JobOutput<Name>>;
  /** Brings the provisioning thread's copy of the cluster up to date, ahead of a decision. */
  warmUp?(input: JobInput<"rehearse">): void;
}

export function runJob<Name extends JobName>(
  solve: Solver,
  job: Name,
  input: JobInput<Name>,
  hooks: SolveHooks,
): JobOutput<Name> {
  const run = JOBS[job] as (solve: Solver, input: JobInput<Name>, hooks: SolveHooks) => JobOutput<Name>;
  return run(solve, input, hooks);
}

/** Decides on the caller's thread and with no deadline, so that a simulation repeats. */
export function inlineDecider(solve: Solver): Decider {
  return { decide: async (job, input) => runJob(solve, job, input, {}) };
}
