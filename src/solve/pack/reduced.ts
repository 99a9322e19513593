import { addTo, groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { type Bits, bitsWhere, has } from "../problem/bits.js";
import { BinLoad, CapCounts } from "./load.js";
import { type Bin, type Item, type Packing, sizeIdsOf } from "./packing.js";
import { nodesNeededBy } from "./ranking.js";
import type { PackingSolution } from "./solution.js";

/** A cap is kept if its group needs this share of all nodes, or if keeping every cap still leaves few rows. */
const PRESSING = 0.25;
const FEW_ROWS = 64;

/**
 * A packing with fewer items and bins, small enough for the pattern LP. Bins that differ only in their site are one,
 * caps that seldom bind are dropped, and items that are then alike are one. It allows all that the original does.
 */
export class ReducedPacking {
  readonly packing: Packing;
  /** For each reduced item and each reduced bin, the original ones that it stands for. */
  private readonly members: readonly (readonly Item[])[];
  private readonly twins: readonly (readonly Bin[])[];
  /** The reduced item and the reduced bin of each original id. */
  private readonly itemOf: Item[] = [];
  private readonly binOf: Bin[] = [];
  private turn = 0;

  constructor(
    private readonly original: Packing,
    nodes: number,
  ) {
    this.twins = [...groupBy(original.binTypes, shapeOf).values()];
    const binTypes = this.twins.map((twins, id) => ({ ...twins[0]!, id }));
    for (const bin of binTypes) for (const { id } of this.twins[bin.id]!) this.binOf[id] = bin;
    const interned = new Map<string, { id: number; bins: Bits }>();
    const known = new Map<Bits, { id: number; bins: Bits }>();
    const accepted = ({ bins }: Item): { id: number; bins: Bits } =>
      memo(known, bins, () => {
        const shapes = bitsWhere(binTypes.length, (id) => this.twins[id]!.some((twin) => has(bins, twin.id)));
        return memo(interned, shapes.join(), () => ({ id: interned.size, bins: shapes }));
      });
    const sizeIds = sizeIdsOf(original);
    const needed = nodesNeededBy(original.items);
    const sortBy = (keeps: (item: Item) => boolean): Item[][] => {
      const keyOf = (item: Item): string =>
        `${sizeIds[item.id]} ${accepted(item).id} ${item.devices?.id}  ${keeps(item) ? capsKeyOf(item) : ""}`;
      return [...groupBy(original.items, keyOf).values()];
    };
    let keeps = ({ id }: Item): boolean => needed[id]! > 0;
    if (sortBy(keeps).length > FEW_ROWS) keeps = ({ id }) => needed[id]! > Math.max(PRESSING * nodes, 1);
    this.members = sortBy(keeps);
    const items = this.members.map((members, id): Item => {
      const first = members[0]!;
      const { caps, counts } = keeps(first) ? first : { caps: [], counts: [] };
      const count = members.reduce((total, member) => total + member.count, 0);
      return { id, size: first.size, count, bins: accepted(first).bins, caps, counts, devices: first.devices };
    });
    for (const item of items) for (const { id } of this.members[item.id]!) this.itemOf[id] = item;
    this.packing = { ...original, items, binTypes, running: [] };
  }

  /** From amounts by original item to amounts by reduced item. */
  amounts(byOriginal: Int32Array): Int32Array {
    return Int32Array.from(this.members, (members) => members.reduce((total, { id }) => total + byOriginal[id]!, 0));
  }

  /** From values by reduced item to values by original item. */
  originalValues(values: Float64Array): Float64Array {
    return Float64Array.from(this.original.items, ({ id }) => values[this.itemOf[id]!.id]!);
  }

  shapeOf({ id }: Bin): Bin {
    return this.binOf[id]!;
  }

  pattern(load: BinLoad): BinLoad {
    return load.renamed(this.itemOf, this.shapeOf(load.bin));
  }

  /**
   * A load of the items that are `left` which follows the pattern as far as it can, at the site where it has most of
   * them, and then the most of those that are hard to place.
   */
  realise(pattern: BinLoad, left: Int32Array, values: Float64Array, difficulty: Float64Array): BinLoad {
    const twins = this.twins[pattern.bin.id]!;
    const rows = pattern.items.map(({ id }) =>
      this.members[id]!.filter((item) => left[item.id]! > 0).sort(
        (a, b) => difficulty[b.id]! - difficulty[a.id]! || left[b.id]! - left[a.id]!,
      ),
    );
    const loads = twins.map((_, at) => assemble(twins[(this.turn + at) % twins.length]!, rows, pattern.amounts, left));
    this.turn++;
    const scoreOf = (load: BinLoad): number =>
      load.items.reduce((total, item, at) => total + difficulty[item.id]! * load.amounts[at]!, 0);
    return loads.reduce((best, load) => {
      const gain = load.worth(values) - best.worth(values);
      return (Math.abs(gain) > 1e-9 * load.bin.cost ? gain : scoreOf(load) - scoreOf(best)) > 0 ? load : best;
    });
  }

  /** The load with what it lacks of the pattern, as far as pods that wait in other domains may come to its own. */
  borrow(pattern: BinLoad, load: BinLoad, solution: PackingSolution): BinLoad {
    const { left, domains } = solution;
    const caps = new CapCounts(load.bin);
    const contents = new Map(load.items.map((item, at) => [item, caps.admit(item, load.amounts[at]!)]));
    const lacking = new Int32Array(this.members.length);
    pattern.countInto(lacking, 1);
    this.pattern(load).countInto(lacking, -1);
    for (const { id: row } of pattern.items.filter(({ id }) => lacking[id]! > 0))
      for (const item of this.members[row]!) {
        const sibling = item.domainChoice?.siblings.find(({ bins }) => has(bins, load.bin.id));
        for (; sibling && lacking[row]! > 0 && left[item.id]! > 0; lacking[row]!--) {
          if (!domains.allows(item, sibling) || caps.admit(sibling, 1) === 0) break;
          solution.convert(item, sibling);
          addTo(contents, sibling, 1);
        }
      }
    return BinLoad.of(load.bin, contents);
  }
}

function capsKeyOf({ caps, counts }: Item): string {
  let key = "";
  for (const { counter, limit, own, guard } of caps) key += ` ${counter},${limit},${own},${guard}`;
  for (const { counter, amount } of counts) key += ` ${counter}+${amount}`;
  return key;
}

function shapeOf({ cost, tier, room, counts, charges, devices }: Bin): string {
  return `${cost} ${tier} ${devices?.id} ${room} ${[...counts]} ${charges.map(({ limit, amount }) => `${limit}:${amount}`)}`;
}

/** Takes up to `amounts[row]` items from each row, as the bin and their caps allow. */
function assemble(bin: Bin, rows: readonly Item[][], amounts: readonly number[], left: Int32Array): BinLoad {
  const caps = new CapCounts(bin);
  const contents = new Map<Item, number>();
  for (const [row, members] of rows.entries()) {
    let wanted = amounts[row]!;
    for (const item of members) {
      if (wanted === 0) break;
      const amount = has(item.bins, bin.id) ? caps.admit(item, Math.min(wanted, left[item.id]!)) : 0;
      if (amount > 0) contents.set(item, amount);
      wanted -= amount;
    }
  }
  return BinLoad.of(bin, contents);
}
