import { labelOf } from "../../model/labels.js";
import type { Pool } from "../../model/pool.js";
import { type Bits, firstInAll, has } from "../problem/bits.js";
import { affords, type Charge, largerCharges } from "../problem/limits.js";
import { optionHolds, type Problem } from "../problem/problem.js";
import type { Reach } from "../problem/reach.js";
import type { Line } from "../problem/sites.js";

/** What a new node is bought as. */
export interface Fitting {
  readonly option: number;
  /** Other types that make up the pool's `minValues`. */
  readonly witnesses: readonly number[];
  /** Enough for the option or any witness. */
  readonly charges: readonly Charge[];
  /** It falls short of the pool's `minValues`. */
  readonly relaxed: boolean;
}

/** What the pods of one node ask of its type. */
export interface Needs {
  readonly size: Float64Array;
  readonly reaches: readonly Reach[];
}

export interface Allowance {
  readonly headroom: ArrayLike<number>;
  /** What the node holds of the limits already. */
  readonly released?: readonly Charge[];
  readonly maxPrice?: number;
  /** It may fall short of `minValues`. */
  readonly lenient?: boolean;
}

export function suits(problem: Problem, option: number, { size, reaches }: Needs): boolean {
  if (!optionHolds(problem, option, size)) return false;
  for (const reach of reaches) if (!has(reach.options, option)) return false;
  return true;
}

/** The sets that an option of the line is all in if it suits the needs. */
export function sieveFor({ ladders }: Problem, line: Line, { size, reaches }: Needs): Bits[] {
  const sieve = [];
  for (let at = 0; at < size.length; at++) sieve.push(ladders[at]!.holding(size[at]!));
  sieve.push(line.options);
  for (let at = 0; at < reaches.length; at++) sieve.push(reaches[at]!.options);
  return sieve;
}

/** The heaviest tier of pools with a type for these needs, whatever the limits. */
export function firstTier(problem: Problem, needs: Needs): number | undefined {
  let first = Infinity;
  for (const line of problem.sites.lines)
    if (line.tier < first && firstInAll(sieveFor(problem, line, needs)) >= 0) first = line.tier;
  return first < Infinity ? first : undefined;
}

export function hasMinValues({ requirements }: Pool): boolean {
  return requirements.some(({ minValues = 0 }) => minValues > 0);
}

/** The cheapest way to buy a node of the line for these needs. */
export function cheapestFitting(problem: Problem, line: Line, needs: Needs, allowance: Allowance): Fitting | undefined {
  const { headroom, released, maxPrice = Infinity, lenient = false } = allowance;
  const { prices } = problem.market;
  const sieve = sieveFor(problem, line, needs);
  const isAffordable = (option: number): boolean => affords(headroom, problem.limits.charges(option), released);
  let option = firstInAll(sieve);
  while (option >= 0 && prices[option]! <= maxPrice && !isAffordable(option)) option = firstInAll(sieve, option + 1);
  if (option < 0 || prices[option]! > maxPrice) return undefined;
  const fitting = withWitnesses(problem, option, sieve, isAffordable);
  return fitting.relaxed && !lenient ? undefined : fitting;
}

/** Buys the option, with the first usable options of the sieve that bring it up to its pool's `minValues`. */
export function withWitnesses(
  { market, limits }: Problem,
  option: number,
  sieve: readonly Bits[],
  usable: (option: number) => boolean,
): Fitting {
  const { pool, type, labels } = market.options[option]!;
  let charges = limits.charges(option);
  if (!hasMinValues(pool)) return { option, witnesses: [], charges, relaxed: false };
  let short = pool.requirements
    .map(({ key, minValues = 0 }) => ({ key, minValues, values: new Set([undefined, labelOf(labels, key)]) }))
    .filter(isShort);
  const types = new Set([type.name]);
  const witnesses: number[] = [];
  for (let candidate = firstInAll(sieve); candidate >= 0; candidate = firstInAll(sieve, candidate + 1)) {
    if (short.length === 0) break;
    if (!usable(candidate)) continue;
    const other = market.options[candidate]!;
    if (types.has(other.type.name) || short.every(({ key, values }) => values.has(labelOf(other.labels, key))))
      continue;
    for (const { key, values } of short) values.add(labelOf(other.labels, key));
    short = short.filter(isShort);
    types.add(other.type.name);
    witnesses.push(candidate);
    charges = largerCharges(charges, limits.charges(candidate));
  }
  if (short.length > 0) return { option, witnesses: [], charges: limits.charges(option), relaxed: true };
  return { option, witnesses, charges, relaxed: false };
}

/** `values` always holds undefined, which is no value. */
function isShort({ minValues, values }: { minValues: number; values: Set<string | undefined> }): boolean {
  return values.size - 1 < minValues;
}
