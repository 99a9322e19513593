/** The entry point of a helper's thread. It packs the last job that nobody has begun, until there is none. */
import { type MessagePort, workerData } from "node:worker_threads";
import { type PackingJob, pack } from "../solve/pack/job.js";
import type { LoadContents } from "../solve/pack/load.js";
import type { Loads } from "../solve/pack/search.js";

export interface PackingWork {
  readonly jobs: readonly PackingJob[];
  /** How many jobs the helpers have begun. */
  readonly begun: Int32Array;
  /** The job that the solver's own thread is at. */
  readonly reached: Int32Array;
  readonly port: MessagePort;
}

export interface PackedJob {
  readonly job: number;
  readonly loads: Loads<LoadContents>;
}

const { jobs, begun, reached, port } = workerData as PackingWork;
for (;;) {
  const job = jobs.length - 1 - Atomics.add(begun, 0, 1);
  const next = jobs[job];
  if (!next || job <= Atomics.load(reached, 0)) break;
  port.postMessage({ job, loads: pack(next) } satisfies PackedJob);
}
