import type { Order } from "../../cloud/sim/api.js";
import type { Clock } from "../../host/clock.js";
import type { InstanceType } from "../../model/instance-type.js";
import { type Labels, labelOf } from "../../model/labels.js";
import type { Purchase } from "../../model/plan.js";
import type { Goods } from "./machine.js";

/** Offerings. A field that is absent matches all. */
export type OfferingFilter = Partial<Pick<Purchase, "instanceType" | "zone" | "capacityType">>;

/** What a simulated cloud has for sale. Like a real one, it tells of a shortage only when a launch meets it. */
export class SimMarket {
  #types: readonly InstanceType[];
  #changes = 0;
  readonly #openedAt: number;
  readonly #taken = new Map<string, number>();
  readonly #shortages: { readonly filter: OfferingFilter; readonly until: number }[] = [];

  constructor(
    private readonly clock: Clock,
    types: readonly InstanceType[],
    private readonly typesByClass?: ReadonlyMap<string, readonly InstanceType[]>,
  ) {
    this.#types = types;
    this.#openedAt = clock.now();
  }

  get revision(): string {
    return `${this.#openedAt}-${this.#changes}`;
  }

  /** With what is left of each stock. */
  types(nodeClass?: string): readonly InstanceType[] {
    if (this.#taken.size === 0) return this.#typesOf(nodeClass);
    return this.#typesOf(nodeClass).map((type) => ({
      ...type,
      offerings: type.offerings.map((offering) => {
        const { stock } = offering;
        return stock ? { ...offering, stock: { ...stock, remaining: this.#left(stock) } } : offering;
      }),
    }));
  }

  setTypes(types: readonly InstanceType[]): void {
    this.#types = types;
    this.#changes++;
  }

  sellOut(filter: OfferingFilter, forMs: number): void {
    this.#shortages.push({ filter, until: this.clock.now() + forMs });
  }

  /** Undefined if it is sold out. Of offerings that differ only in labels, it takes one that agrees with `labels`. */
  buy(choice: Purchase, { labels, nodeClass }: Order): Goods | undefined {
    if (this.#shortages.some(({ filter, until }) => this.clock.now() < until && covers(filter, choice)))
      return undefined;
    const candidates = this.#typesOf(nodeClass)
      .filter(({ name }) => name === choice.instanceType)
      .flatMap((type) => type.offerings.map((offering) => ({ type, offering })))
      .filter(({ offering: { zone, capacityType, available, stock } }) => {
        const inStock = available && (!stock || (stock.id === choice.stockId && this.#left(stock) > 0));
        return inStock && zone === choice.zone && capacityType === choice.capacityType;
      });
    const goods = candidates.find((candidate) => agrees(candidate, labels)) ?? candidates[0];
    this.#count(goods?.offering.stock?.id, 1);
    return goods;
  }

  giveBack(stockId: string | undefined): void {
    this.#count(stockId, -1);
  }

  #typesOf(nodeClass = ""): readonly InstanceType[] {
    return this.typesByClass?.get(nodeClass) ?? this.#types;
  }

  #left({ id, remaining }: { id: string; remaining: number }): number {
    return remaining - (this.#taken.get(id) ?? 0);
  }

  #count(stockId: string | undefined, change: number): void {
    if (stockId === undefined) return;
    this.#taken.set(stockId, (this.#taken.get(stockId) ?? 0) + change);
    this.#changes++;
  }
}

export function covers(filter: OfferingFilter, choice: OfferingFilter): boolean {
  return (["instanceType", "zone", "capacityType"] as const).every(
    (key) => (filter[key] ?? choice[key]) === choice[key],
  );
}

function agrees({ type, offering }: Goods, wanted: Labels): boolean {
  return Object.entries({ ...type.labels, ...offering.labels }).every(
    ([key, value]) => (labelOf(wanted, key) ?? value) === value,
  );
}
