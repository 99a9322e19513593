import fc from "fast-check";
import { expect, test } from "vitest";
import { instanceType, node, pool, replicas, shape, snapshot } from "../../test/build.js";
import { HOSTNAME, ZONE } from "../model/labels.js";
import { selectorOf } from "../model/requirement.js";
import { refusal } from "./filter.js";
import { Layout } from "./layout.js";

const type = instanceType("small", 4, 16, 0.1);
const main = pool("main", [type]);
const nodes = ["a", "b", "c"].map((name) =>
  node(name, type, { labels: { [ZONE]: name === "c" ? "zone-b" : "zone-a" } }),
);
const term = (app, topologyKey) => ({ topologyKey, selector: selectorOf({ app }), namespaces: ["default"] });
const kinds = [
  shape(1, 1, { labels: { app: "web" } }),
  shape(1, 1, { labels: { app: "db" }, antiAffinity: [term("web", HOSTNAME)] }),
  shape(1, 1, { labels: { app: "cache" }, affinity: [term("web", ZONE)] }),
  shape(1, 1, { labels: { app: "batch" }, antiAffinity: [term("cache", ZONE)] }),
];
const pods = kinds.flatMap((kind) => replicas(kind.labels.app, 2, kind));
const places = fc.array(fc.constantFrom("a", "b", "c", "gone", undefined), {
  minLength: pods.length,
  maxLength: pods.length,
});

function verdicts(layout: Layout) {
  const hosts = [...layout.hosts.values()];
  return kinds.flatMap((kind) => hosts.map((host) => refusal(layout, replicas("new", 1, kind)[0], host)?.rule));
}

function move(layout: Layout, pod, ...names) {
  const [from, to] = names.map((name) => layout.hosts.get(name));
  if (from === to) return;
  if (from) layout.unbind(pod, from);
  if (to) layout.bind(pod, to);
}

test("a layout whose first pods have moved gives the verdicts of one to which each was bound", () => {
  fc.assert(
    fc.property(places, fc.array(places, { maxLength: 2 }), fc.boolean(), (start, later, asksEarly) => {
      const first = pods.map((pod, at) => ({ ...pod, nodeName: start[at] }));
      const moved = new Layout(snapshot({ pools: [main], nodes, pods: first }));
      if (asksEarly) verdicts(moved);
      let now = start;
      for (const next of later) {
        for (const [at, pod] of first.entries()) move(moved, pod, now[at], next[at]);
        now = next;
      }
      const bound = new Layout(snapshot({ pools: [main], nodes }));
      for (const [at, pod] of pods.entries()) move(bound, pod, undefined, now[at]);
      expect(verdicts(moved)).toEqual(verdicts(bound));
    }),
    { seed: 1, numRuns: 200 },
  );
});
