import { CAPACITY_TYPE, HOSTNAME, labelOf, ZONE } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import { isForSale, type NodeOption, nodeOptions } from "../../model/node-option.js";
import { type DaemonSet, NODE_NAME_FIELD, type PodShape } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import { holds, type Requirement, type Selector, type Terms } from "../../model/requirement.js";
import { amountOf, lacking, overLimit, type Resources, sum } from "../../model/resources.js";
import type { Snapshot } from "../../model/snapshot.js";
import { blockingTaint } from "../../model/taint.js";
import { type Bits, bitsWhere, both, either, has } from "./bits.js";

/** The value of one label on each option, as an index into `values`, or -1. */
export interface LabelColumn {
  readonly values: readonly string[];
  readonly ofOption: Int32Array;
}

/** The DaemonSet pods of a new node. */
interface Crew {
  readonly shapes: readonly PodShape[];
  readonly requests: Resources;
}

/** No lawful name, so it stands for that of a node that has none yet. */
const NEW_NAME = "<new>";
/** A long-lived controller meets new selectors without end. */
const MAX_REMEMBERED_REQUIREMENTS = 4096;

/** Every node that the pools could launch, with what does not depend on the pods. It is kept between solves. */
export class Market {
  /** Cheapest first. Those from `forSale` on can't be bought, but still make topology domains. */
  readonly options: readonly NodeOption[];
  readonly forSale: number;
  readonly prices: Float64Array;
  readonly crews: readonly Crew[];
  readonly crewOf: Int32Array;
  /** Equal for options of one pool on which it has chosen the same label values. */
  readonly templateOf: Int32Array;
  readonly everything: Bits;
  private readonly columns = new Map<string, LabelColumn>();
  private readonly requirements = new Map<string, Bits>();
  private readonly amounts = new Map<string, Float64Array>();
  private readonly byPool = new Map<Pool, Bits>();

  constructor(
    readonly pools: readonly Pool[],
    all: readonly NodeOption[],
    daemonSets: readonly DaemonSet[],
    maxNodeSize: Resources,
  ) {
    const { crews, crewOf } = crewsOf(all, daemonSets);
    const sold = all.map(
      (option, index) =>
        isForSale(option) &&
        !overLimit(option.type.capacity, maxNodeSize) &&
        !lacking(crews[crewOf[index]!]!.requests, option.type.allocatable),
    );
    const price = all.map(({ offering }, index) => (sold[index] ? offering.pricePerHour! : Number.MAX_VALUE));
    const order = all.map((_, index) => index).sort((a, b) => price[a]! - price[b]! || a - b);
    this.options = order.map((index) => all[index]!);
    this.forSale = sold.filter(Boolean).length;
    this.prices = Float64Array.from(order, (index) => price[index]!);
    this.crews = crews;
    this.crewOf = Int32Array.from(order, (index) => crewOf[index]!);
    this.everything = bitsWhere(all.length, () => true);
    const templates = new Map<string, number>();
    this.templateOf = Int32Array.from(this.options, (option) =>
      memo(templates, templateKey(option), () => templates.size),
    );
  }

  column(key: string): LabelColumn {
    return memo(this.columns, key, () => {
      const ids = new Map<string, number>();
      const ofOption = Int32Array.from(this.options, ({ labels }) => {
        const value = key === HOSTNAME || key === NODE_NAME_FIELD ? NEW_NAME : labelOf(labels, key);
        return value === undefined ? -1 : memo(ids, value, () => ids.size);
      });
      return { values: [...ids.keys()], ofOption };
    });
  }

  matching(terms: Terms): Bits {
    const meeting = (selector: Selector): Bits =>
      selector.reduce((bits, requirement) => both(bits, this.holding(requirement)), this.everything);
    return terms.map(meeting).reduce(either, new Uint32Array(this.everything.length));
  }

  ofPools(accepts: (pool: Pool) => boolean): Bits {
    return this.pools
      .filter(accepts)
      .map((pool) =>
        memo(this.byPool, pool, () => bitsWhere(this.options.length, (index) => this.options[index]!.pool === pool)),
      )
      .reduce(either, new Uint32Array(this.everything.length));
  }

  /** What each option leaves for pods once its DaemonSets run. */
  room(resource: string): Float64Array {
    return memo(this.amounts, resource, () =>
      Float64Array.from(
        this.options,
        ({ type }, index) =>
          amountOf(type.allocatable, resource) - amountOf(this.crews[this.crewOf[index]!]!.requests, resource),
      ),
    );
  }

  private holding(requirement: Requirement): Bits {
    if (this.requirements.size > MAX_REMEMBERED_REQUIREMENTS) this.requirements.clear();
    return memo(this.requirements, JSON.stringify(requirement), () => {
      const { values, ofOption } = this.column(requirement.key);
      const verdicts = [{}, ...values.map((value) => ({ [requirement.key]: value }))].map((labels) =>
        holds(requirement, labels),
      );
      return bitsWhere(ofOption.length, (index) => verdicts[ofOption[index]! + 1]!);
    });
  }
}

function isPrice(price: number | null): boolean {
  return Number.isFinite(price) && price! >= 0;
}

function templateKey({ pool, type, offering, labels }: NodeOption): string {
  let key = pool.name;
  for (const { key: name } of pool.requirements) {
    const given = name === ZONE || name === CAPACITY_TYPE || name in type.labels || name in (offering.labels ?? {});
    if (!given && name in labels) key += ` ${name}=${labels[name]}`;
  }
  return key;
}

function crewsOf(all: readonly NodeOption[], daemonSets: readonly DaemonSet[]): { crews: Crew[]; crewOf: number[] } {
  const crews: Crew[] = [];
  const ids = new Map<string, number>();
  const present = daemonSets.map(({ shape }) => daemonBits(all, shape));
  const crewOf = all.map((_, index) => {
    let key = "";
    for (const bits of present) key += has(bits, index) ? "1" : "0";
    return memo(ids, key, () => {
      const shapes = daemonSets.filter((_, at) => key[at] === "1").map(({ shape }) => shape);
      return crews.push({ shapes, requests: sum(shapes.map(({ requests }) => requests)) }) - 1;
    });
  });
  return { crews, crewOf };
}

function daemonBits(all: readonly NodeOption[], { nodeSelector, nodeAffinity, tolerations }: PodShape): Bits {
  const admitted = new Map<Pool, boolean>();
  return bitsWhere(all.length, (index) => {
    const { pool, labels } = all[index]!;
    const met = (requirement: Requirement): boolean =>
      holds(requirement, requirement.key === HOSTNAME ? { [HOSTNAME]: NEW_NAME } : labels);
    return (
      memo(admitted, pool, () => !blockingTaint(tolerations, pool.taints)) &&
      nodeSelector.every(met) &&
      (nodeAffinity?.some((term) => term.every(met)) ?? true)
    );
  });
}

const lastMarket = new WeakMap<object, { readonly inputs: readonly unknown[]; readonly market: Market }>();

/** The market of a snapshot: the last one again, if its pools and DaemonSets are the same objects. */
export function marketOf({ pools, daemonSets }: Snapshot, shapes: readonly PodShape[], maxNodeSize: Resources): Market {
  const lists = pools.map((pool) => nodeOptions(pool, shapes));
  const inputs = [...lists, ...daemonSets.map(({ shape }) => shape), JSON.stringify(maxNodeSize)];
  const last = lastMarket.get(lists[0] ?? pools);
  if (last?.inputs.length === inputs.length && inputs.every((input, at) => input === last.inputs[at]))
    return last.market;
  const priced = lists.flat().filter(({ offering }) => isPrice(offering.pricePerHour));
  const market = new Market(pools, priced, daemonSets, maxNodeSize);
  lastMarket.set(lists[0] ?? pools, { inputs, market });
  return market;
}
