import { expect, test } from "vitest";
import { instanceType, pool, replicas, shape, snapshot } from "../../../test/build.js";
import { NODE_POOL, ZONE } from "../../model/labels.js";
import { DEFAULT_PLAN_SETTINGS } from "../../model/plan.js";
import { selectorOf } from "../../model/requirement.js";
import { Assignment } from "../place/assignment.js";
import { placeGreedily } from "../place/greedy.js";
import { has } from "../problem/bits.js";
import { compile } from "../problem/problem.js";
import { domainAt } from "../problem/sites.js";
import { Translation } from "./translation.js";

test("an item accepts only bins that count it as its own do, though two spreads count different pools", () => {
  const pools = ["x", "y"].map((name) => pool(name, [instanceType(name, 4, 16, 0.2)]));
  const pods = ["x", "y"].flatMap((app) => {
    const [labels, nodeSelector] = [{ app }, selectorOf({ [NODE_POOL]: app })];
    const spreads = [
      { topologyKey: ZONE, selector: selectorOf(labels), maxSkew: 1, minDomains: 1, honorsNodeAffinity: true },
    ];
    return [
      ...replicas(`${app}-pinned`, 6, shape(3, 1, { labels, spreads, nodeSelector })),
      ...replicas(`${app}-free`, 12, shape(1, 1, { labels })),
    ];
  });
  const [problem] = compile(snapshot({ pools, pods }), DEFAULT_PLAN_SETTINGS);
  const { solution, units } = new Translation(placeGreedily(new Assignment(problem)));
  for (const { bin, items } of solution.bought)
    for (const { id, bins } of items) {
      const [counter] = units[id][0][0].of.counters;
      const domainOf = ({ site }) => domainAt(problem.sites.all[site], counter);
      const accepted = solution.packing.binTypes.filter((other) => has(bins, other.id));
      expect(new Set(accepted.map(domainOf))).toEqual(new Set([domainOf(bin)]));
    }
});
