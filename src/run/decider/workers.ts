import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { limitYoungGeneration } from "../../host/heap.js";
import type { Decider, JobInput, JobName, JobOutput } from "./decider.js";
import { MirrorWriter } from "./mirror.js";
import type { Message } from "./worker.js";

type Thread = "provisioning" | "background";

function threadOf(job: JobName): Thread {
  return job === "provision" || job === "recheck" || job === "rehearse" ? "provisioning" : "background";
}

/** Decides on other threads, so that the lease, the probes and the watches never wait. Provisioning has its own. */
export class WorkerDecider implements Decider {
  private readonly workers = new Map<Thread, { readonly worker: Worker; readonly mirror: MirrorWriter }>();
  private readonly turns = new Map<Thread, Promise<unknown>>();
  private closed = false;

  constructor() {
    // The first pending pod should not wait for the solver to load.
    this.workerFor("provisioning");
  }

  decide<Name extends JobName>(job: Name, input: JobInput<Name>, deadlineMs: number): Promise<JobOutput<Name>> {
    const run = (): Promise<JobOutput<Name>> => this.run(job, input, deadlineMs);
    const turn = (this.turns.get(threadOf(job)) ?? Promise.resolve()).then(run);
    const settled = (): void => {};
    this.turns.set(threadOf(job), turn.then(settled, settled));
    return turn;
  }

  warmUp(input: JobInput<"rehearse">): void {
    // A thread that fails here is replaced, and the decision itself reports what is wrong.
    this.decide("rehearse", input, 0).catch(() => {});
  }

  /** Rejects the decisions that are under way or waiting. */
  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.workers.values()].map(({ worker }) => worker.terminate()));
  }

  private async run<Output>(job: JobName, input: object, deadlineMs: number): Promise<Output> {
    if (this.closed) throw new Error("the controller is stopping");
    const { worker, mirror } = this.workerFor(threadOf(job));
    const ended = new AbortController();
    const end = (): void => ended.abort();
    worker.once("exit", end);
    try {
      for await (const update of mirror.updates(input))
        worker.postMessage({ job, deadlineMs, update } satisfies Message);
      const [output] = await once(worker, "message", { signal: ended.signal });
      return output;
    } catch (error) {
      // Its copy may be half sent.
      this.workers.delete(threadOf(job));
      await worker.terminate();
      throw error;
    } finally {
      worker.off("exit", end);
    }
  }

  private workerFor(thread: Thread): { readonly worker: Worker; readonly mirror: MirrorWriter } {
    const running = this.workers.get(thread);
    if (running) return running;
    // V8's default young generation would add about 40 MiB to each thread.
    const resourceLimits = { maxYoungGenerationSizeMb: 12 };
    const worker = new Worker(new URL("worker.js", import.meta.url), { resourceLimits, workerData: thread });
    worker.once("online", limitYoungGeneration);
    worker.on("error", () => this.workers.delete(thread));
    worker.unref();
    const started = { worker, mirror: new MirrorWriter() };
    this.workers.set(thread, started);
    return started;
  }
}
