/** The entry point of a decision's thread. */
import { parentPort } from "node:worker_threads";
import { systemClock } from "../../host/clock.js";
import { loadSolver } from "../../solve/solve.js";
import { type JobInput, type JobName, runJob } from "./decider.js";

export interface Task {
  readonly job: JobName;
  readonly input: JobInput<JobName>;
  readonly deadlineMs: number;
}

const solve = await loadSolver();

// A job that throws ends the thread, which rejects its task. The next task starts from a clean one.
parentPort?.on("message", ({ job, input, deadlineMs }: Task) => {
  const deadline = systemClock.now() + deadlineMs;
  parentPort?.postMessage(runJob(solve, job, input, { shouldStop: () => systemClock.now() >= deadline }));
});
