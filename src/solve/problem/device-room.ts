/**
 * Devices don't add up as CPUs do: two GPUs that are each half free can't take a pod that wants a whole one. So a node
 * is asked whether it holds a set of claims, and each answer is kept.
 */

import { type DeviceClaims, keyOfClaims } from "../../model/device.js";
import type { DeviceAllocator, UsableDevice, Usage } from "../../model/device-allocator.js";
import { addTo, groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { gcd } from "./gcd.js";

/** The claims of some pods. Equal loads are one object. */
export class DeviceLoad {
  private readonly sums = new Map<DeviceLoad, Map<number, DeviceLoad>>();

  private constructor(
    readonly id: number,
    /** How many pods have each of the problem's distinct claims, by their index. */
    readonly counts: ReadonlyMap<number, number>,
    private readonly all: Map<string, DeviceLoad>,
  ) {}

  static empty(): DeviceLoad {
    const all = new Map<string, DeviceLoad>();
    return memo(all, "", () => new DeviceLoad(0, new Map(), all));
  }

  /** A negative `times` takes the other load out. */
  plus(other: DeviceLoad, times: number): DeviceLoad {
    const known = memo(this.sums, other, () => new Map());
    return known.get(times) ?? memo(known, times, () => this.with(other.counts, times));
  }

  with(added: Iterable<readonly [claims: number, pods: number]>, times = 1): DeviceLoad {
    const counts = new Map(this.counts);
    for (const [claims, pods] of added) addTo(counts, claims, pods * times);
    const entries = [...counts].filter(([, pods]) => pods !== 0).sort(([a], [b]) => a - b);
    return memo(this.all, entries.join(" "), () => new DeviceLoad(this.all.size, new Map(entries), this.all));
  }
}

/** The sum of two loads. A missing one is empty. */
export function plusLoad(
  load: DeviceLoad | undefined,
  other: DeviceLoad | undefined,
  times = 1,
): DeviceLoad | undefined {
  if (!other) return load;
  return load ? load.plus(other, times) : other.plus(other, times - 1);
}

/** Every load that a node holds weighs at most `room`. The weights are by the index of the claims. */
export interface DeviceRow {
  readonly weights: readonly number[];
  readonly room: number;
}

/** Besides plain sums, rows count the shares that are over a half of their supply, and over a third. */
const FRACTIONS = [1, 2, 3];

/** What the effort is charged for asking, for judging a new load, and for each pod that is allocated in that. */
const STEPS = { perQuestion: 2, perLoad: 100, perPod: 15 };

/** The free devices of one running node, or of the new nodes that get the same ones. */
export class DeviceRoom {
  /** By the index of the claims, whether one pod that has them fits. */
  readonly fitsAlone: readonly boolean[];
  readonly rows: readonly DeviceRow[];
  private readonly verdicts = new Map<DeviceLoad, boolean>();

  /** `residents` are the claims of pods that are on their way to the node, and have no devices yet. */
  constructor(
    readonly id: number,
    private readonly charge: (steps: number) => void,
    private readonly claims: readonly DeviceClaims[],
    private readonly allocator: DeviceAllocator,
    private readonly usage: Usage,
    private readonly residents: readonly DeviceClaims[] = [],
  ) {
    this.fitsAlone = claims.map((each) => allocator.allocate(each, usage.slice()) !== undefined);
    this.rows = this.findRows();
  }

  holds(load: DeviceLoad): boolean {
    let verdict = this.verdicts.get(load);
    this.charge(verdict === undefined ? STEPS.perLoad : STEPS.perQuestion);
    if (verdict === undefined) {
      verdict = load.counts.size === 0 || (this.passesRows(load) && this.arrange(load) !== undefined);
      this.verdicts.set(load, verdict);
    }
    return verdict;
  }

  /** How many times, up to `wanted`, the node holds `added` on top of `load`. */
  most(load: DeviceLoad | undefined, added: DeviceLoad, wanted: number): number {
    const holds = (times: number): boolean => this.holds(plusLoad(load, added, times)!);
    if (wanted <= 0 || holds(wanted)) return wanted;
    let low = 0;
    for (let high = wanted; high - low > 1; ) {
      const middle = (low + high) >>> 1;
      if (holds(middle)) low = middle;
      else high = middle;
    }
    return low;
  }

  /** The keys of the load's claims, in an order in which the scheduler meets them all. */
  orderOf(load: DeviceLoad): string[] {
    return this.arrange(load)?.map(keyOfClaims) ?? [];
  }

  private arrange({ counts }: DeviceLoad): DeviceClaims[] | undefined {
    const pods = [...this.residents];
    for (const [index, count] of counts) for (let left = count; left > 0; left--) pods.push(this.claims[index]!);
    return this.allocator.arrange(pods, this.usage, () => this.charge(STEPS.perPod));
  }

  private passesRows({ counts }: DeviceLoad): boolean {
    for (const index of counts.keys()) if (!this.fitsAlone[index]) return false;
    return this.rows.every(({ weights, room }) => {
      let weight = 0;
      for (const [index, count] of counts) weight += count * weights[index]!;
      return weight <= room;
    });
  }

  /** Rows for the supplies of each kind: for all that any request could draw on, and for those of each request alone. */
  private findRows(): DeviceRow[] {
    const { allocator, usage } = this;
    const requests = this.claims
      .filter((_, index) => this.fitsAlone[index])
      .flatMap((claims) => claims.flatMap((claim) => claim.requests.flat()));
    const reaches = requests.map((request) =>
      allocator.candidates(request).usable.flatMap(({ draws }) => draws.map(([supply]) => supply)),
    );
    const sets = new Map<string, number[]>();
    for (const reach of [reaches.flat(), ...reaches]) {
      const sorted = [...new Set(reach)].sort((a, b) => a - b);
      for (const set of groupBy(sorted, (at) => allocator.supplies[at]!.kind).values()) sets.set(set.join(), set);
    }
    const rows = new Map<string, DeviceRow>();
    for (const parts of FRACTIONS) {
      for (const set of sets.values()) {
        const members = new Set(set);
        // The amounts in a supply add up to no more than it has, so neither do the whole parts that each is over.
        const measure = (supply: number, amount: number): number =>
          parts === 1 || amount <= 0
            ? Math.max(amount, 0)
            : Math.ceil((parts * amount) / (allocator.supplies[supply]!.limit || 1)) - 1;
        const weigh = ({ draws }: UsableDevice): number =>
          draws.reduce((total, [supply, amount]) => total + (members.has(supply) ? measure(supply, amount) : 0), 0);
        const weights = this.claims.map((claims, at) => (this.fitsAlone[at] ? this.leastWeight(claims, weigh) : 0));
        const grain = weights.reduce(gcd, 0);
        if (grain === 0) continue;
        const free = set.reduce((total, at) => total + measure(at, allocator.supplies[at]!.limit - usage[at]!), 0);
        const left = this.residents.reduce((rest, claims) => rest - this.leastWeight(claims, weigh), free);
        const row = { weights: weights.map((it) => it / grain), room: Math.floor(Math.max(left, 0) / grain) };
        if (row.room < (rows.get(row.weights.join())?.room ?? Infinity)) rows.set(row.weights.join(), row);
      }
    }
    return [...rows.values()];
  }

  /** No allocation of the claims weighs less. */
  private leastWeight(claims: DeviceClaims, weigh: (candidate: UsableDevice) => number): number {
    let total = 0;
    for (const alternatives of claims.flatMap(({ requests }) => requests)) {
      const weights = alternatives.map((request) => {
        const { usable, count } = this.allocator.candidates(request);
        const lightest = usable.map(weigh).sort((a, b) => a - b);
        return count > usable.length ? Infinity : lightest.slice(0, count).reduce((a, b) => a + b, 0);
      });
      total += Math.min(...weights);
    }
    return total;
  }
}
