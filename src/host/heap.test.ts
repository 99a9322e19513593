import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

/** Runs `script` in a process of its own. `growth()` makes objects that outlive a collection, and gives the factor. */
function printedBy(script: string): unknown {
  const prelude = `
    import { getHeapSpaceStatistics } from "node:v8";
    const capacity = () => {
      const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
      return young.space_used_size + young.space_available_size;
    };
    const growth = () => {
      const [before, kept] = [capacity(), new Array(100_000)];
      for (let index = 0; index < 3_000_000; index++) kept[index % kept.length] = { index };
      return capacity() / before;
    };`;
  const args = ["--import", "tsx", "--input-type=module", "--eval", prelude + script];
  return JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
}

test("the young generation grows only once the heap is large", () => {
  const grown = printedBy(`
    import { limitYoungGeneration } from "./src/host/heap.ts";
    limitYoungGeneration();
    const small = growth();
    globalThis.ballast = new Array(10_000_000).fill(0);
    limitYoungGeneration();
    console.log(JSON.stringify([small > 1.5, growth() > 1.5]));`);
  expect(grown).toEqual([false, true]);
});

test("the start of a decision's thread does not lift the limit", () => {
  const grown = printedBy(`
    import { WorkerDecider } from "./dist/run/decider/workers.js";
    import { limitYoungGeneration } from "./src/host/heap.ts";
    limitYoungGeneration();
    const decider = new WorkerDecider();
    await decider.decide("rehearse", {}, 0).catch(() => {});
    console.log(growth() > 1.5);`);
  expect(grown).toBe(false);
});
