/** Remembers what the drivers published on the nodes of each pool and instance type. */
import { HOUR } from "../../model/duration.js";
import { groupBy } from "../../model/group-by.js";
import { INSTANCE_TYPE, type Labels, NODE_POOL } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import type { DevicePool } from "./slices.js";

/** What one driver published on a node. With no pools, the node has had its time and the driver published nothing. */
export interface Sighting {
  readonly instanceType: string;
  /** Absent for a node of a group. */
  readonly nodePool?: string;
  readonly driver: string;
  readonly pools: readonly DevicePool[];
  /** On one node a taint tells of a device's health. Once two nodes have had some and none has lacked them, it is the rule. */
  readonly keepsTaints: boolean;
}

export interface Witness {
  readonly node: Node;
  readonly pools: readonly DevicePool[];
  /** It has had its time, so that what it lacks is evidence too. */
  readonly settled: boolean;
}

interface DatedSighting {
  readonly sighting: Sighting;
  readonly seenAt: number;
  readonly taintedNodes: readonly string[];
}

/** What a node that has gone showed is dropped at this age, so that a new node puts it to the test again. */
const TRUST_MS = HOUR;

export class Sightings {
  /** By pool and type, and then by driver. */
  private readonly entries = new Map<string, Map<string, DatedSighting>>();

  /** A sighting stays the same object for as long as it says the same. */
  all(): Sighting[] {
    return [...this.entries.values()].flatMap((byDriver) => [...byDriver.values()].map(({ sighting }) => sighting));
  }

  /** `expectedOn` gives the drivers that a node with these labels was predicted to have. */
  learn(witnesses: readonly Witness[], expectedOn: (labels: Labels) => readonly string[], now: number): void {
    const newestFirst = witnesses
      .filter(({ node }) => node.pool !== undefined && node.labels[INSTANCE_TYPE] && !node.claim?.drift)
      .sort((a, b) => (b.node.createdAt ?? 0) - (a.node.createdAt ?? 0));
    const kindOf = ({ node: { labels } }: Witness): string => `${labels[NODE_POOL]} ${labels[INSTANCE_TYPE]}`;
    for (const [kind, alike] of groupBy(newestFirst, kindOf)) {
      const known = memo(this.entries, kind, () => new Map());
      const { labels } = (alike[0] as Witness).node;
      const owed = alike.some(({ settled }) => settled) ? [...expectedOn(labels), ...known.keys()] : [];
      for (const driver of new Set([...alike.flatMap(({ pools }) => pools.map((pool) => pool.driver)), ...owed]))
        known.set(driver, { ...entryOf(labels, driver, alike, known.get(driver)), seenAt: now });
    }
    for (const byDriver of this.entries.values())
      for (const [driver, { seenAt }] of byDriver) if (now > seenAt + TRUST_MS) byDriver.delete(driver);
  }
}

/** The newest node that has the driver's devices speaks for it, and one with no taints goes first. */
function entryOf(
  labels: Labels,
  driver: string,
  alike: readonly Witness[],
  last?: DatedSighting,
): Omit<DatedSighting, "seenAt"> {
  const shown = alike
    .map(({ node, pools }) => ({ name: node.name, pools: pools.filter((pool) => pool.driver === driver) }))
    .filter(({ pools }) => pools.length > 0);
  const clean = shown.find(({ pools }) => !pools.some(hasTaints));
  const pools = (clean ?? shown[0])?.pools ?? [];
  const taintedNodes = clean
    ? []
    : [...new Set([...(last?.taintedNodes ?? []), ...shown.map(({ name }) => name)])].slice(0, 2);
  const keepsTaints = taintedNodes.length > 1;
  const before = last?.sighting;
  const isSame =
    before?.keepsTaints === keepsTaints &&
    before.pools.length === pools.length &&
    pools.every((pool, at) => pool === before.pools[at]);
  const fresh = { instanceType: labels[INSTANCE_TYPE] ?? "", nodePool: labels[NODE_POOL], driver, pools, keepsTaints };
  return { sighting: isSame ? before : fresh, taintedNodes };
}

function hasTaints({ slices }: DevicePool): boolean {
  return slices.some(({ devices }) => devices.some(({ taints }) => taints.length > 0));
}
