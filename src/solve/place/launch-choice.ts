import { hasMinValues } from "../../model/pool.js";
import { type Bits, firstInAll, has } from "../problem/bits.js";
import type { DeviceLoad } from "../problem/device-room.js";
import type { EligibleNodes } from "../problem/eligibility.js";
import { affords, type LimitCharge, largerCharges } from "../problem/limits.js";
import { optionHolds, type Problem } from "../problem/problem.js";
import type { OptionGroup } from "../problem/sites.js";

/** What a new node is bought as. */
export interface LaunchChoice {
  readonly option: number;
  /** Other types that make up the pool's `minValues`. */
  readonly extraOptions: readonly number[];
  /** What the node takes from the limits: enough for the option, or for any of `extraOptions`. */
  readonly charges: readonly LimitCharge[];
  /** Whether the node falls short of the pool's `minValues`. */
  readonly relaxed: boolean;
}

/** What the pods of one node ask of its type. */
export interface Needs {
  readonly size: Float64Array;
  readonly eligibleSets: readonly EligibleNodes[];
  readonly devices?: DeviceLoad;
}

export interface LaunchLimits {
  readonly headroom: ArrayLike<number>;
  /** What the node holds of the limits already. */
  readonly released?: readonly LimitCharge[];
  readonly maxCost?: number;
  /** Whether the node may fall short of `minValues`. */
  readonly lenient?: boolean;
}

export function suits(problem: Problem, option: number, { size, eligibleSets, devices }: Needs): boolean {
  if (!optionHolds(problem, option, size)) return false;
  for (const eligible of eligibleSets) if (!has(eligible.options, option)) return false;
  return !devices || (problem.devices!.ofOption(option)?.holds(devices) ?? false);
}

/** Sets of options whose intersection is the options of the group that suit the needs. */
export function filtersFor(problem: Problem, optionGroup: OptionGroup, { size, eligibleSets, devices }: Needs): Bits[] {
  const { capacities } = problem;
  const filters = [];
  for (let at = 0; at < size.length; at++) filters.push(capacities[at]!.holding(size[at]!));
  filters.push(optionGroup.options);
  for (let at = 0; at < eligibleSets.length; at++) filters.push(eligibleSets[at]!.options);
  if (devices) filters.push(problem.devices!.holding(devices));
  return filters;
}

/** The heaviest tier of pools with a type for these needs, whatever the limits. */
export function firstTier(problem: Problem, needs: Needs): number | undefined {
  let first = Infinity;
  for (const optionGroup of problem.sites.optionGroups)
    if (optionGroup.tier < first && firstInAll(filtersFor(problem, optionGroup, needs)) >= 0) first = optionGroup.tier;
  return first < Infinity ? first : undefined;
}

/** The cheapest way to buy a node of the option group for these needs. */
export function cheapestLaunch(
  problem: Problem,
  optionGroup: OptionGroup,
  needs: Needs,
  allowance: LaunchLimits,
): LaunchChoice | undefined {
  const { headroom, released, maxCost = Infinity, lenient = false } = allowance;
  const { costs } = problem.market;
  const filters = filtersFor(problem, optionGroup, needs);
  const isAffordable = (option: number): boolean => affords(headroom, problem.limits.charges(option), released);
  let option = firstInAll(filters);
  for (let isFirst = true; option >= 0 && costs[option]! <= maxCost && !isAffordable(option); isFirst = false) {
    // A pool at its limit would otherwise have each of its options tried for each pod.
    if (isFirst) filters.push(...problem.limits.affordable(optionGroup.pool, headroom, released));
    option = firstInAll(filters, option + 1);
  }
  if (option < 0 || costs[option]! > maxCost) return undefined;
  const launch = withMinValues(problem, option, filters, isAffordable);
  return launch.relaxed && !lenient ? undefined : launch;
}

/** Chooses the option, and adds the cheapest usable options that pass the filters until the pool's `minValues` are met. */
export function withMinValues(
  { market, limits }: Problem,
  option: number,
  filters: readonly Bits[],
  usable: (option: number) => boolean,
): LaunchChoice {
  const pool = market.poolOf(option);
  let charges = limits.charges(option);
  if (!hasMinValues(pool)) return { option, extraOptions: [], charges, relaxed: false };
  let short = pool.requirements
    .map(({ key, minValues = 0 }) => ({ key, minValues, values: new Set([undefined, market.labelOf(option, key)]) }))
    .filter(isShort);
  const types = new Set([market.offers[option]!.type.name]);
  const extraOptions: number[] = [];
  for (let candidate = firstInAll(filters); candidate >= 0; candidate = firstInAll(filters, candidate + 1)) {
    if (short.length === 0) break;
    if (!usable(candidate)) continue;
    const other = market.offers[candidate]!;
    if (types.has(other.type.name) || short.every(({ key, values }) => values.has(market.labelOf(candidate, key))))
      continue;
    for (const { key, values } of short) values.add(market.labelOf(candidate, key));
    short = short.filter(isShort);
    types.add(other.type.name);
    extraOptions.push(candidate);
    charges = largerCharges(charges, limits.charges(candidate));
  }
  if (short.length > 0) return { option, extraOptions: [], charges: limits.charges(option), relaxed: true };
  return { option, extraOptions, charges, relaxed: false };
}

/** Whether a key has too few values. `values` always holds undefined, which doesn't count. */
function isShort({ minValues, values }: { minValues: number; values: Set<string | undefined> }): boolean {
  return values.size - 1 < minValues;
}
