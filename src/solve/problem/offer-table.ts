import { amountCommitted, coversAnyType, drawOn } from "../../model/commitment.js";
import { idOf } from "../../model/identity.js";
import type { InstanceType } from "../../model/instance-type.js";
import { HOSTNAME, labelOf, OS } from "../../model/labels.js";
import { memo, memoRecent } from "../../model/memo.js";
import { isOnSale, labelOfOption, mayGrow, type NodeTemplate } from "../../model/node-option.js";
import { type CostSettings, cpuStepsOf, optionCost, optionPrice } from "../../model/objective.js";
import { labelOfOffer, type Offer } from "../../model/offers.js";
import type { PlanSettings } from "../../model/plan.js";
import type { PodShape } from "../../model/pod.js";
import { accepts, holds, type Requirement } from "../../model/requirement.js";
import { amountOf, lacking, overLimit, type Resources, shareOf, sum } from "../../model/resources.js";
import { blockingTaint } from "../../model/taint.js";
import { type Bits, bitsByValue, bitsWhere, either } from "./bits.js";
import { CapacityIndex } from "./capacity-index.js";
import { LabelColumns, NEW_NAME } from "./label-columns.js";

/** The DaemonSet pods of a new node. */
interface DaemonSetOverhead {
  readonly shapes: readonly PodShape[];
  readonly requests: Resources;
}

/** One of an option's costs. A burstable type has one for each step of CPU, and a commitment adds one that draws on it. */
interface Tariff {
  readonly offer: Offer;
  /** The index of its template. */
  readonly template: number;
  /** The index of its DaemonSet overhead. */
  readonly overhead: number;
  readonly cost: number;
  /** The most CPU that may be requested at this cost. */
  readonly maxCpu: number;
  /** The index of the commitment that pays for the instance, and how much of it that takes. */
  readonly cover?: { readonly commitment: number; readonly draw: number };
}

export type MarketSettings = CostSettings & Pick<PlanSettings, "maxNodeSize">;

/** The attach limit of a node that has none. It is finite so that it can be added and scaled. */
const NO_LIMIT = 2 ** 40;
/** For each list of offers, how many tables that start with it are kept. */
const MAX_TABLES = 8;

const tables = new WeakMap<object, Map<string, OfferTable>>();

/**
 * The costs and room of some templates' options. It is the heavy part of a market, and knows nothing that tells alike
 * pools apart, so they share it. It is kept between solves.
 */
export class OfferTable {
  /**
   * The least cost first, each once for each of its tariffs. Those from `forSale` on can't be bought, but still make
   * topology domains.
   */
  readonly offers: readonly Offer[];
  readonly forSale: number;
  readonly tariffs: readonly Tariff[];
  readonly costs: Float64Array;
  readonly prices: Float64Array;
  /** Whether every option's cost is its price. */
  readonly isAtListPrice: boolean;
  readonly overheads: DaemonSetOverhead[] = [];
  /** The options for sale that draw on a stock or a commitment. */
  readonly drawing: readonly number[];
  /** The labels that the offers give. */
  readonly labels: LabelColumns;
  private readonly capacities = new Map<string, CapacityIndex>();
  private readonly yields = new Map<string, number>();
  private readonly overheadIds = new Map<string, number>();
  private readonly byTemplate: readonly Bits[];
  private priceOrder?: readonly number[];
  private uneven?: Bits;

  static of(templates: readonly NodeTemplate[], daemons: readonly PodShape[], settings: MarketSettings): OfferTable {
    const { maxNodeSize, nodeCostPerHour, generationPercent, familyWorth, commitments } = settings;
    const selectors = daemons.flatMap(requirementsOf);
    const key = JSON.stringify([
      [maxNodeSize, nodeCostPerHour, generationPercent, familyWorth, commitments],
      daemons.map(idOf),
      templates.map(({ pool, labels, offers }) => [
        [idOf(offers), mayGrow(pool), labelOf(labels, OS)],
        daemons.map(({ tolerations }) => !blockingTaint(tolerations, pool.taints)),
        selectors.map((requirement) => holds(requirement, labels)),
      ]),
    ]);
    const alike = memo(tables, templates[0]?.offers ?? tables, () => new Map());
    return memoRecent(alike, key, MAX_TABLES, () => new OfferTable(templates, daemons, settings));
  }

  private constructor(templates: readonly NodeTemplate[], daemons: readonly PodShape[], settings: MarketSettings) {
    const [sold, unsold]: [Tariff[], Tariff[]] = [[], []];
    for (const [at, template] of templates.entries()) {
      const overheadOf = this.overheadsOn(template, daemons);
      for (const offer of template.offers) {
        const { type, offering } = offer;
        if (!isPrice(offering.pricePerHour)) continue;
        const overhead = overheadOf(offer);
        const isSold =
          mayGrow(template.pool) &&
          isOnSale(offering) &&
          !overLimit(type.capacity, settings.maxNodeSize) &&
          !lacking(this.overheads[overhead]!.requests, type.allocatable);
        (isSold ? sold : unsold).push({ offer, template: at, overhead, cost: Number.MAX_VALUE, maxCpu: Infinity });
      }
    }
    const daemonCpu = this.overheads.map(({ requests }) => amountOf(requests, "cpu"));
    const forSale = tariffsOf(sold, templates, settings)
      .filter(({ overhead, maxCpu }) => maxCpu >= daemonCpu[overhead]!)
      .sort((a, b) => a.cost - b.cost);
    this.tariffs = forSale.concat(unsold);
    this.offers = this.tariffs.map(({ offer }) => offer);
    this.forSale = forSale.length;
    this.costs = new Float64Array(this.tariffs.map(({ cost }) => cost));
    this.prices = new Float64Array(this.offers.map(optionPrice));
    this.isAtListPrice = forSale.every(({ cost }, option) => cost === this.prices[option]);
    this.drawing = [...forSale.keys()].filter(
      (option) => forSale[option]!.cover || this.offers[option]!.offering.stock,
    );
    this.byTemplate = bitsByValue(new Int32Array(this.tariffs.map(({ template }) => template)), templates.length);
    this.labels = new LabelColumns(this, (option, key) => labelOfOffer(this.offers[option]!, key));
  }

  /** The options of the templates whose indices pass. */
  ofTemplates(passes: (template: number) => boolean): Bits {
    return this.byTemplate
      .filter((_, at) => passes(at))
      .reduce(either, new Uint32Array((this.offers.length + 31) >>> 5));
  }

  /** The options for sale, the lowest price first, each with all its room and drawing on no commitment. */
  byPrice(): readonly number[] {
    const { tariffs, prices } = this;
    this.priceOrder ??= Array.from({ length: this.forSale }, (_, option) => option)
      .filter((option) => tariffs[option]!.maxCpu === Infinity && !tariffs[option]!.cover)
      .sort((a, b) => prices[a]! - prices[b]! || a - b);
    return this.priceOrder;
  }

  /** The options for sale that have a lower price in another zone, as spot has on some clouds. */
  pricedByZone(): Bits {
    if (this.uneven) return this.uneven;
    const { offers, prices, forSale } = this;
    const least = new Map<InstanceType, Record<string, number>>();
    for (let option = 0; option < forSale; option++) {
      const { type, offering } = offers[option]!;
      const own = memo(least, type, (): Record<string, number> => ({}));
      own[offering.capacityType] = Math.min(own[offering.capacityType] ?? Infinity, prices[option]!);
    }
    this.uneven = bitsWhere(offers.length, (option) => {
      const { type, offering } = offers[option]!;
      return option < forSale && prices[option]! > least.get(type)![offering.capacityType]!;
    });
    return this.uneven;
  }

  /** What each option for sale leaves for pods once its DaemonSets run. */
  room(resource: string): CapacityIndex {
    return memo(this.capacities, resource, () => {
      const taken = this.overheads.map(({ requests }) => amountOf(requests, resource));
      return this.indexBy((type, option) => {
        const most = resource === "cpu" ? this.tariffs[option]!.maxCpu : Infinity;
        return Math.min(amountOf(type.allocatable, resource), most) - taken[this.tariffs[option]!.overhead]!;
      });
    });
  }

  /** The options for sale that take at most so much of a limit on this resource. */
  takingAtMost(resource: string, amount: number): Bits {
    const negated = (): CapacityIndex => this.indexBy(({ capacity }) => -shareOf(capacity, resource));
    return memo(this.capacities, `limit on ${resource}`, negated).holding(-amount);
  }

  /** The most of a limit on this resource that one unit of `costs`, the table's costs or its prices, can buy. */
  mostPerCost(resource: string, costs: Float64Array): number {
    return memo(this.yields, `${resource} ${costs === this.costs}`, () => {
      let most = 0;
      for (let option = 0; option < this.forSale; option++)
        most = Math.max(most, shareOf(this.offers[option]!.type.capacity, resource) / costs[option]! || 0);
      return most;
    });
  }

  /** How many volumes of a CSI driver each option for sale can attach. */
  attachments(driver: string): CapacityIndex {
    return memo(this.capacities, `volumes of ${driver}`, () =>
      this.indexBy(({ volumeLimits }) => attachLimit(volumeLimits, driver)),
    );
  }

  private indexBy(amountIn: (type: InstanceType, option: number) => number): CapacityIndex {
    const room = new Float64Array(this.forSale);
    for (let option = 0; option < room.length; option++) room[option] = amountIn(this.offers[option]!.type, option);
    return new CapacityIndex(room);
  }

  /** Gives the index of the DaemonSet pods that each of the template's offers would get. */
  private overheadsOn(template: NodeTemplate, daemons: readonly PodShape[]): (offer: Offer) => number {
    const keys = [...new Set(daemons.flatMap(requirementsOf).map(({ key }) => key))];
    const known = new Map<string, number>();
    const overheadOn = (offer: Offer): number => {
      const present = daemons.map((shape) => runsOn(shape, template, offer));
      return memo(this.overheadIds, present.join(), () => {
        const shapes = daemons.filter((_, at) => present[at]);
        return this.overheads.push({ shapes, requests: sum(shapes.map(({ requests }) => requests)) }) - 1;
      });
    };
    return (offer) => {
      let key = "";
      for (const name of keys) key += ` ${labelOfOffer(offer, name) ?? "!"}`;
      return memo(known, key, () => overheadOn(offer));
    };
  }
}

export function attachLimit(limits: Resources | undefined, driver: string): number {
  return limits && Object.hasOwn(limits, driver) ? amountOf(limits, driver) : NO_LIMIT;
}

function tariffsOf(sold: readonly Tariff[], templates: readonly NodeTemplate[], settings: CostSettings): Tariff[] {
  // A plan that covers any type changes only the choice between on-demand and spot.
  const sellsSpot = sold.some(({ offer }) => offer.offering.capacityType === "spot");
  const commitments = [...settings.commitments.entries()].filter(([, each]) => sellsSpot || !coversAnyType(each));
  const tariffs: Tariff[] = [];
  for (const { offer, template, overhead } of sold) {
    const { type, offering } = offer;
    for (const maxCpu of cpuStepsOf(type)) {
      tariffs.push({ offer, template, overhead, cost: optionCost(offer, settings, maxCpu), maxCpu });
      if (offering.capacityType !== "on-demand") continue;
      for (const [commitment, each] of commitments) {
        const os = labelOfOption(templates[template]!, offer, OS);
        const draw = drawOn(each, {
          instanceType: type.name,
          zone: offering.zone,
          os,
          pricePerHour: optionPrice(offer),
        });
        if (!draw || draw > amountCommitted(each)) continue;
        const cost = optionCost(offer, settings, maxCpu, true);
        tariffs.push({ offer, template, overhead, cost, maxCpu, cover: { commitment, draw } });
      }
    }
  }
  return tariffs;
}

function isPrice(price: number | null): boolean {
  return Number.isFinite(price) && price! >= 0;
}

export function requirementsOf({ nodeSelector, nodeAffinity = [] }: PodShape): Requirement[] {
  return [...nodeSelector, ...nodeAffinity.flat()];
}

function runsOn({ nodeSelector, nodeAffinity, tolerations }: PodShape, template: NodeTemplate, offer: Offer): boolean {
  const met = (requirement: Requirement): boolean =>
    accepts(requirement, requirement.key === HOSTNAME ? NEW_NAME : labelOfOption(template, offer, requirement.key));
  return (
    !blockingTaint(tolerations, template.pool.taints) &&
    nodeSelector.every(met) &&
    (nodeAffinity?.some((term) => term.every(met)) ?? true)
  );
}
