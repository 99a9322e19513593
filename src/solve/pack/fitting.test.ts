import { expect, test } from "vitest";
import { dice } from "../../../test/generate/dice.js";
import { seedRange } from "../../../test/generate/seeds.js";
import { StepBudget } from "../step-budget.js";
import { Fitting } from "./fitting.js";
import { BinLoad } from "./load.js";
import { QuotaCounts } from "./quota-counts.js";

const DOMAINS = [0, 1];
const BINS = [0, 1, 2, 3];

/** Four bins in two domains, with little more room than the pods of a few workloads need. */
function generate(seed) {
  const d = dice(seed);
  const workloads = d.several(4, 7, (counter) => {
    const size = Float64Array.of(d.between(1, 12), d.between(1, 12));
    const counts = DOMAINS.map(() => d.between(1, 4));
    const caps = d.maybe(0.5, () => ({ counter, limit: 2, own: 1, guard: -1 }));
    const quota = { least: 1, most: 4, ceiling: 4, counts };
    const siblings = DOMAINS.map((domain) => ({
      ...{ size, count: counts[domain], bins: Uint32Array.of(0b11 << (2 * domain)), caps },
      counts: [{ counter, amount: 1 }],
    }));
    for (const [domain, item] of siblings.entries()) item.domainChoice = { quota, domain, siblings };
    return siblings;
  });
  const waiting = workloads.flat().flatMap((item) => Array(item.count).fill(item));
  const room = Float64Array.of(0, 1).map((at) =>
    Math.ceil(0.26 * waiting.reduce((sum, { size }) => sum + size[at], 0)),
  );
  const binTypes = BINS.map((id) => ({ id, room, counts: new Map() }));
  return { workloads, waiting, packing: { dimensions: 2, counters: workloads.length, binTypes } };
}

test("a fitting keeps every pod, room, cap and quota, and one that fails leaves the quotas as they were", () => {
  const fits = seedRange(300).map((seed) => {
    const { workloads, waiting, packing } = generate(seed);
    const domains = new QuotaCounts();
    const fitting = new Fitting(packing, Float64Array.of(1, 1), domains, new StepBudget("normal"));
    const attempt = (pods) =>
      fitting.fitted(
        packing.binTypes.map((bin) => new BinLoad(bin)),
        pods,
      );
    expect(domains.trying(() => attempt([...waiting, ...waiting]))).toBeUndefined();
    const loads = domains.trying(() => attempt(waiting));
    const placed = loads?.flatMap(({ items, amounts }) => items.flatMap((item, at) => Array(amounts[at]).fill(item)));
    for (const [one, other] of workloads) {
      const [here, there] = [one, other].map((item) => (placed ?? waiting).filter((it) => it === item).length);
      expect(here + there, `seed ${seed}`).toBe(one.count + other.count);
      expect([Math.min(here, there) >= 1, Math.max(here, there) <= 4], `seed ${seed}`).toEqual([true, true]);
      expect(domains.allows(one, other), `seed ${seed}`).toBe(here > 1 && there < 4);
    }
    for (const { bin, used, items, amounts } of loads ?? []) {
      const isAllowed = ({ caps, domainChoice }, at) =>
        domainChoice.domain === bin.id >> 1 && caps.every(({ limit }) => amounts[at] <= limit);
      expect(used.every((amount, at) => amount <= bin.room[at]) && items.every(isAllowed), `seed ${seed}`).toBe(true);
    }
    return loads !== undefined;
  });
  expect(fits.filter(Boolean).length).toBeGreaterThan(0.7 * fits.length);
});
