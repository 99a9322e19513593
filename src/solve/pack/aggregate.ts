/**
 * Replicas that are shared out among zones seldom have enough in one zone to reach their cap on a node. Without that cap,
 * those of one size are alike whatever their workload, so a packing of many thousand items becomes one of a few.
 */
import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { type Bits, has } from "../problem/bits.js";
import { BinLoad } from "./load.js";
import { type Item, type Packing, sizeIdsOf } from "./packing.js";
import type { Loads } from "./search.js";
import { PackingSolution } from "./solution.js";

/** Fewer items are packed quickly as they are, and gain more from changes of domain. */
const MANY_ITEMS = 1000;

type OnCounter = { readonly counter: number };

/** A packing with one item for each set of the original's that no bin tells apart. Those keep their domains. */
export class Aggregate {
  readonly packing: Packing;
  /** By original id. */
  private readonly itemOf: Item[] = [];

  /** Undefined unless the packing has many items, and that at least halves them. */
  static of(packing: Packing): Aggregate | undefined {
    const { items } = packing;
    if (items.length <= MANY_ITEMS) return undefined;
    const binding = bindingCounters(packing);
    const binds = ({ counter }: OnCounter): boolean => binding[counter] === 1;
    const sizeIds = sizeIdsOf(packing);
    const firsts = new Map<Bits, Map<number, Item>>();
    const firstLike = (item: Item): Item => {
      if (item.devices || item.caps.some(binds) || item.counts.some(binds)) return item;
      const bySize = memo(firsts, item.bins, () => new Map());
      return memo(bySize, sizeIds[item.id]!, () => item);
    };
    const members = [...groupBy(items, firstLike).values()];
    return members.length <= items.length / 2 ? new Aggregate(packing, members, binds) : undefined;
  }

  /** `members` has, by item id, the original items that it stands for. */
  private constructor(
    private readonly original: Packing,
    private readonly members: readonly (readonly Item[])[],
    binds: (on: OnCounter) => boolean,
  ) {
    const items = members.map((alike, id) => {
      const { size, bins, caps, counts, devices } = alike[0]!;
      const count = alike.reduce((total, member) => total + member.count, 0);
      const domainChoice = undefined as Item["domainChoice"];
      const item = {
        id,
        size,
        count,
        bins,
        counts: counts.filter(binds),
        caps: caps.filter(binds),
        domainChoice,
        devices,
      };
      for (const member of alike) this.itemOf[member.id] = item;
      return item;
    });
    for (const item of items) {
      const { domainChoice, caps, counts } = members[item.id]![0]!;
      // In another domain, a pod could reach a cap that was dropped.
      if (!domainChoice || item.caps.length === 0 || !caps.every(binds) || !counts.every(binds)) continue;
      const { quota, domain, siblings } = domainChoice;
      item.domainChoice = { quota, domain, siblings: siblings.map(({ id }) => this.itemOf[id]!) };
    }
    this.packing = { ...original, items, isAggregate: true };
  }

  /** Loads of the original items, as a solution of this packing. */
  joined({ running, bought }: Loads): PackingSolution {
    const join = (load: BinLoad): BinLoad => load.renamed(this.itemOf);
    return new PackingSolution(this.packing, running.map(join), bought.map(join));
  }

  /** The same loads, of the original items. */
  dealt({ running, bought }: Loads): Loads {
    const left = new Int32Array(this.original.items.map(({ count }) => count));
    const queues = this.members.map((alike) => alike.filter(({ count }) => count > 0).reverse());
    const deal = (load: BinLoad): BinLoad => {
      const contents = new Map<Item, number>();
      for (const [at, { id }] of load.items.entries()) {
        const [only, other] = this.members[id]!;
        if (!other) contents.set(only!, load.amounts[at]!);
        for (let wanted = other ? load.amounts[at]! : 0; wanted > 0; ) {
          const member = queues[id]!.at(-1)!;
          const amount = Math.min(wanted, left[member.id]!);
          contents.set(member, amount);
          wanted -= amount;
          left[member.id]! -= amount;
          if (left[member.id] === 0) queues[id]!.pop();
        }
      }
      return BinLoad.of(load.bin, contents);
    };
    return { running: running.map(deal), bought: bought.map(deal) };
  }
}

/** By counter, 1 if it guards a cap, or if a node that got every item which accepts its site would be over a cap on it. */
function bindingCounters({ items, binTypes, running, counters }: Packing): Uint8Array {
  const bySite = [...groupBy([...binTypes, ...running], ({ site }) => site).values()];
  const most = bySite.map((bins) => {
    const byCounter = new Int32Array(counters);
    for (const counts of new Set(bins.map((bin) => bin.counts)))
      for (const [counter, count] of counts) byCounter[counter] = Math.max(byCounter[counter]!, count);
    return byCounter;
  });
  const known = new Map<Bits, Int32Array[]>();
  const atSitesOf = ({ bins }: Item): Int32Array[] =>
    memo(known, bins, () => most.filter((_, site) => bySite[site]!.some(({ id }) => has(bins, id))));
  for (const item of items)
    for (const { counter, amount } of item.counts)
      for (const byCounter of atSitesOf(item)) byCounter[counter]! += amount * item.count;
  const binding = new Uint8Array(counters);
  for (const item of items)
    for (const { counter, limit, guard } of item.caps) {
      if (atSitesOf(item).some((byCounter) => byCounter[counter]! > limit)) binding[counter] = 1;
      if (guard >= 0) binding[guard] = 1;
    }
  return binding;
}
