import { groupBy } from "../../model/group-by.js";
import { CAPACITY_TYPE, type Labels } from "../../model/labels.js";
import { describeRequirement, matches, type Selector, selectorOf } from "../../model/requirement.js";

const CAPACITY_TYPES = ["on-demand", "spot", "reserved"];

/** Why no node could meet a pool's requirements and carry its labels, whatever the cloud sells. */
export function contradictionOf(requirements: Selector, labels: Labels): string | undefined {
  for (const [key, own] of groupBy([...requirements, ...selectorOf(labels)], (requirement) => requirement.key)) {
    const stated = own.map(describeRequirement).join(" and ");
    const values = candidates(key, own).filter((value) => matches(own, { [key]: value }));
    if (values.length === 0 && !matches(own, {})) {
      return `no node can meet ${stated}${key === CAPACITY_TYPE ? `; the capacity types are ${CAPACITY_TYPES.join(", ")}` : ""}`;
    }
    const needed = Math.max(...own.map(({ minValues = 0 }) => minValues));
    if (values.length < needed && own.some(({ operator }) => operator === "In")) {
      return `${stated} leave ${values.length} of the ${needed} values that minValues asks for`;
    }
  }
  return undefined;
}

/** If any value meets the requirements, one of these does: a listed one, one near a bound, or one that nothing names. */
function candidates(key: string, own: Selector): string[] {
  if (key === CAPACITY_TYPE) return CAPACITY_TYPES;
  const named = own.flatMap(({ values }) => values);
  const neighbours = named
    .filter((value) => /^\d+$/.test(value))
    .flatMap((value) => [Number(value) - 1, Number(value) + 1]);
  return [...new Set([...named, ...neighbours.filter((value) => value >= 0).map(String), " "])];
}
