/** The entry point of a decision's thread. */
import { getPriority, setPriority } from "node:os";
import { parentPort, workerData } from "node:worker_threads";
import { systemClock } from "../../host/clock.js";
import { loadSolver } from "../../solve/solve.js";
import { type JobInput, type JobName, runJob } from "./decider.js";
import { MirrorReader, type Update } from "./mirror.js";

/** A job's input comes in several of these. */
export interface Message {
  readonly job: JobName;
  readonly deadlineMs: number;
  readonly update: Update;
}

// On Linux a priority is the thread's own. Elsewhere it would be the whole process's.
if (workerData === "background" && process.platform === "linux") setPriority(Math.max(getPriority(), 10));

const solve = await loadSolver();
const mirror = new MirrorReader();

// A job that throws ends the thread, which rejects its task. The next task starts from a clean one.
parentPort?.on("message", ({ job, deadlineMs, update }: Message) => {
  const input = mirror.apply(update) as JobInput<JobName> | undefined;
  if (!input) return;
  const deadline = systemClock.now() + deadlineMs;
  parentPort?.postMessage(runJob(solve, job, input, { shouldStop: () => systemClock.now() >= deadline }));
});
