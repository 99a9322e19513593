import fc from "fast-check";
import { expect, test } from "vitest";
import { replicas, shape, snapshot } from "../../test/build.js";
import { podsOn, withPodsOn } from "./pods-by-node.js";
import { runningPods } from "./running-pods.js";

const shapes = [shape(1, 1), shape(2, 1), shape(1, 2, { namespace: "other" })];
const place = fc.constantFrom("a", "b", "c", undefined);
const arrivals = fc.array(
  fc.record({
    shape: fc.constantFrom(...shapes),
    owner: fc.constantFrom(undefined, { kind: "ReplicaSet", name: "web" }, { kind: "Job", name: "web" }),
    volumes: fc.array(fc.record({ driver: fc.constant("disk"), id: fc.constantFrom("x", "y") }), { maxLength: 2 }),
  }),
  { maxLength: 60, size: "max" },
);
const change = fc.uniqueArray(fc.record({ name: place, keepsEvery: fc.constantFrom(1, 2, 100), arrivals }), {
  selector: ({ name }) => name,
});

function contentOf(cluster) {
  return Object.values(runningPods(cluster)).map(
    (groups) => new Map([...groups].map(([key, pods]) => [key, pods.map(({ id }) => id).sort()])),
  );
}

test("groups that are carried from snapshot to snapshot equal those built afresh, and leave the earlier ones alone", () => {
  fc.assert(
    fc.property(fc.array(change, { maxLength: 5 }), (changes) => {
      const history = [snapshot({})];
      let serial = 0;
      for (const nodes of changes) {
        const last = history.at(-1);
        const lists = nodes.map(({ name, keepsEvery, arrivals }) => {
          const kept = podsOn(last, name).filter((_, at) => (at + 1) % keepsEvery === 0);
          const added = arrivals.flatMap((it) => replicas(`pod-${serial++}`, 1, it.shape, { ...it, nodeName: name }));
          return [name, [...kept, ...added]] as const;
        });
        history.push(withPodsOn(last, new Map(lists)));
      }
      for (const each of history) expect(contentOf(each)).toEqual(contentOf({ pods: [...each.pods] }));
    }),
    { seed: 1, numRuns: 200 },
  );
});
