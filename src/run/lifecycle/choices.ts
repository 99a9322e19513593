import { optionsOf } from "../../api/node/merge.js";
import { requested } from "../../api/object.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import { isForSale } from "../../model/node-option.js";
import type { Purchase } from "../../model/plan.js";
import type { Pool } from "../../model/pool.js";
import { maximum, type Resources } from "../../model/resources.js";
import type { NodePools } from "../pools/node-pools.js";
import { type Charge, ChargedCapacity } from "../provision/charged-capacity.js";
import type { RunSettings } from "../settings.js";
import type { Cluster } from "../state/cluster.js";
import { attemptOf, claimPlanOf } from "./annotations.js";
import { launchPoolOf } from "./standalone.js";

interface ChoicesDeps {
  readonly settings: RunSettings;
  readonly cluster: Cluster;
  readonly nodePools: NodePools;
}

/** An alternative may cost this many times the planned price. Beyond that, a new plan is likely to be cheaper. */
const MAX_MARKUP = 1.25;
const MAX_CHOICES = 60;

export function requestsOf({ spec }: NodeClaim): Resources {
  return requested.safeParse(spec.resources?.requests).data ?? {};
}

/** Decides what each launch may ask for, and keeps launches that run side by side within the limits together. */
export class LaunchChoices {
  /** By claim, the largest instance that a launch of this process may get. */
  private readonly ceilings = new Map<string, Resources>();

  constructor(private readonly deps: ChoicesDeps) {}

  /**
   * The offerings that the launch may ask for, best first. With none, the NodeClaim's pods had better be planned again.
   */
  take(claim: NodeClaim, pool: Pool): Purchase[] {
    const all = claimPlanOf(claim)?.choices ?? allowedBy(claim, pool);
    const { shortages } = this.deps.nodePools;
    // minValues asks for a wide choice, whatever its price.
    const isWide = pool.requirements.some(({ minValues }) => minValues) || !claimPlanOf(claim);
    const maxPrice = isWide ? Infinity : (all[0]?.pricePerHour ?? 0) * MAX_MARKUP;
    const onSale = all.filter((choice) => choice.pricePerHour <= maxPrice && !shortages.excludes(pool.name, choice));
    const choices = this.withinLimits(claim, pool, onSale, all[0]).slice(0, MAX_CHOICES);
    // An earlier attempt may have made an instance, and only repeating the launch with its token can tell.
    const taken = choices.length === 0 && attemptOf(claim) ? all.slice(0, 1) : choices;
    const { name } = claim.metadata;
    if (taken.length > 0) this.ceilings.set(name, maximum(this.ceilings.get(name) ?? {}, ceilingOf(pool, taken)));
    return taken;
  }

  /** Forgets a NodeClaim that has its instance, or is gone. */
  release(name: string): void {
    this.ceilings.delete(name);
  }

  /**
   * A plan keeps to the limits, but an earlier leader may have written claims that it didn't see. So the planned choice
   * must fit beside every instance that may exist, and an alternative must also leave the other claims their room.
   */
  private withinLimits(claim: NodeClaim, pool: Pool, choices: readonly Purchase[], planned?: Purchase): Purchase[] {
    const { cluster, settings } = this.deps;
    const limited = Object.keys({ ...pool.limits, ...settings.limits }).length > 0;
    const launched: Charge[] = [];
    const unlaunchedNodes: Charge[] = [];
    for (const stateNode of limited ? cluster.stateNodes() : []) {
      if (stateNode.key === claim.metadata.name) continue;
      const node = cluster.describe(stateNode);
      const unlaunched = stateNode.claim && !stateNode.claim.status?.providerID ? stateNode.claim : undefined;
      const capacity = unlaunched ? this.ceilingOf(unlaunched) : node.capacity;
      if (capacity) launched.push({ pool: node.pool, capacity });
      else unlaunchedNodes.push(node);
    }
    const withLaunched = new ChargedCapacity(settings.limits, launched);
    const withAll = new ChargedCapacity(settings.limits, [...launched, ...unlaunchedNodes]);
    return choices.filter((choice) => {
      const capacity = capacityOf(pool, choice);
      return capacity && (choice === planned ? withLaunched : withAll).allows(pool, capacity);
    });
  }

  /** The largest instance that the NodeClaim may have, or undefined if its launch has not begun. */
  private ceilingOf(claim: NodeClaim): Resources | undefined {
    const known = this.ceilings.get(claim.metadata.name);
    const pool = launchPoolOf(this.deps, claim);
    if (known || !pool || !attemptOf(claim)) return known;
    return ceilingOf(pool, claimPlanOf(claim)?.choices ?? allowedBy(claim, pool).slice(0, MAX_CHOICES));
  }
}

function allowedBy(claim: NodeClaim, pool: Pool): Purchase[] {
  const forSale = optionsOf(claim, pool).filter(isForSale);
  const offerings = new Map(forSale.map(({ type, offering }) => [offering, type.name]));
  return [...offerings].map(([{ zone, capacityType, pricePerHour, stock }, instanceType]) => ({
    instanceType,
    zone,
    capacityType,
    pricePerHour: pricePerHour ?? 0,
    stockId: stock?.id,
  }));
}

function capacityOf(pool: Pool, { instanceType }: Purchase): Resources | undefined {
  return pool.instanceTypes.find(({ name }) => name === instanceType)?.capacity;
}

function ceilingOf(pool: Pool, choices: readonly Purchase[]): Resources {
  return choices.reduce((most: Resources, choice) => maximum(most, capacityOf(pool, choice) ?? {}), {});
}
