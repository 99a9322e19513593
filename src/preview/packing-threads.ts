/** Gives the solver a helper on each other core, for the packings of a plan's large parts. */
import { availableParallelism } from "node:os";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { PackingHelpers } from "../solve/pack/job.js";
import type { PackedJob, PackingWork } from "./packing-worker.js";

export const packingThreads: PackingHelpers = (jobs) => {
  const [begun, reached] = [sharedNumber(), sharedNumber()];
  const helpers = Array.from({ length: Math.min(availableParallelism(), jobs.length) - 1 }, () => {
    const { port1, port2: port } = new MessageChannel();
    const workerData: PackingWork = { jobs, begun, reached, port };
    const worker = new Worker(new URL("packing.js", import.meta.url), { workerData, transferList: [port] });
    // The solver does the job of a helper that fails, and meets the same error if the job is at fault.
    worker.on("error", () => {});
    return { worker, port: port1 };
  });
  const done = new Map<number, PackedJob["loads"]>();
  return {
    loadsOf(job) {
      Atomics.store(reached, 0, job);
      for (const { port } of helpers)
        for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port))
          done.set((next.message as PackedJob).job, (next.message as PackedJob).loads);
      return done.get(job);
    },
    dismiss() {
      for (const { worker } of helpers) void worker.terminate();
    },
  };
};

function sharedNumber(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
}
