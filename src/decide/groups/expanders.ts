/**
 * Cluster Autoscaler asks its expanders for one group at a time. Here their answers become an order of the groups, which
 * the solver follows as it does weights, so that one plan still covers every pod and keeps every topology rule.
 */
import { memo } from "../../model/memo.js";
import { isForSale, nodeOptions } from "../../model/node-option.js";
import type { Expander, PlanSettings, Solution } from "../../model/plan.js";
import { type Pod, wantsNode } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import { seededRandom } from "../../model/random.js";
import { amountOf, lacking, type Resources, sum } from "../../model/resources.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { SolveHooks, Solver } from "../../model/solver.js";
import { blockingTaint } from "../../model/taint.js";

/** What one group alone could do for the pods that are left. */
interface ExpansionOption {
  readonly pool: Pool;
  readonly nodes: Solution["nodes"];
  readonly pods: readonly Pod[];
}

/** For `price`, a CPU is worth as much as this memory. */
const BYTES_PER_MILLICORE = (8 * 2 ** 30) / 1000;
const ROUNDING = 1e-9;

const requestsOf = ({ pods }: ExpansionOption): Resources => sum(pods.map(({ shape }) => shape.requests));

/** The lowest wins. */
const SCORES: Readonly<Record<Expander, (offer: ExpansionOption, random: () => number) => number>> = {
  "least-nodes": ({ nodes }) => nodes.length,
  "most-pods": ({ pods }) => -pods.length,
  "least-waste"(offer) {
    const [asked, bought] = [requestsOf(offer), sum(offer.nodes.map(({ capacity }) => capacity))];
    return (
      2 - amountOf(asked, "cpu") / amountOf(bought, "cpu") - amountOf(asked, "memory") / amountOf(bought, "memory")
    );
  },
  price(offer) {
    const asked = requestsOf(offer);
    const worth = amountOf(asked, "cpu") + amountOf(asked, "memory") / BYTES_PER_MILLICORE + offer.pods.length;
    return (1000 * offer.nodes.reduce((price, node) => price + node.pricePerHour, 0)) / worth;
  },
  priority: ({ pool }) => -(pool.group?.priority ?? -Infinity),
  random: (_offer, random) => random(),
};

/** The snapshot's pools. The expanders' first choice keeps its weight, and each later one is lighter than the last. */
export function rankGroups(
  solve: Solver,
  snapshot: Snapshot,
  settings: PlanSettings,
  hooks?: SolveHooks,
): readonly Pool[] {
  const given = settings.groupChoice?.expanders ?? [];
  // Price breaks the last ties anyway, and then the solver may mix the groups.
  const chain = given.at(-1) === "price" ? given.slice(0, -1) : given;
  if (chain.length === 0) return snapshot.pools;
  const quick: PlanSettings = { ...settings, effort: "fast" };
  const unplaced = new Set(solve({ ...snapshot, pools: [] }, quick).unplaced);
  let pods = snapshot.pods.filter(({ id }) => unplaced.has(id)).map(withoutNeighbours());
  const random = seededRandom(snapshot.pods.length + snapshot.nodes.length);
  const offerOf = (pool: Pool): ExpansionOption[] => estimate((problem) => solve(problem, quick), snapshot, pool, pods);
  let offers = snapshot.pools.filter(({ group }) => group).flatMap(offerOf);
  const tiers = new Map<Pool, number>();
  let tier = 0;
  for (; offers.length > 0 && !hooks?.shouldStop?.(); tier++) {
    const best = chain.reduce((left, expander) => lowest(left, (offer) => SCORES[expander](offer, random)), offers);
    for (const { pool } of best) tiers.set(pool, tier);
    const served = new Set(best[0]?.pods);
    const rest = offers.filter((offer) => !best.includes(offer));
    // With no pod left, the others still need an order: a topology rule may call for them.
    if (served.size < pods.length) pods = pods.filter((pod) => !served.has(pod));
    else served.clear();
    offers = rest.flatMap((offer) =>
      offer.pods.some((pod) => served.has(pod)) ? (offerOf(offer.pool)[0] ?? offer) : offer,
    );
  }
  return snapshot.pools.map((pool) =>
    pool.group ? { ...pool, weight: pool.weight - (tiers.get(pool) ?? tier) } : pool,
  );
}

function lowest(offers: ExpansionOption[], scoreOf: (offer: ExpansionOption) => number): ExpansionOption[] {
  const scores = offers.map(scoreOf);
  const least = Math.min(...scores);
  return offers.filter((_, index) => !((scores[index] ?? 0) > least + ROUNDING));
}

/** An estimate has no other nodes or pods, so rules that need some would leave every group with no offer. */
function withoutNeighbours(): (pod: Pod) => Pod {
  const shapes = new Map<Pod["shape"], Pod["shape"]>();
  return (pod) => ({ ...pod, shape: memo(shapes, pod.shape, () => ({ ...pod.shape, affinity: [], spreads: [] })) });
}

function estimate(
  solve: (problem: Snapshot) => Solution,
  snapshot: Snapshot,
  pool: Pool,
  all: readonly Pod[],
): ExpansionOption[] {
  const options = nodeOptions(pool).filter(isForSale);
  const suits = new Map<Pod["shape"], boolean>();
  const pods = all.filter(({ shape }) =>
    memo(suits, shape, () =>
      options.some(
        ({ labels, type }) =>
          wantsNode(shape, labels) &&
          !lacking(shape.requests, type.allocatable) &&
          !blockingTaint(shape.tolerations, pool.taints),
      ),
    ),
  );
  const room = amountOf(pool.limits, "nodes") - snapshot.nodes.filter((node) => node.pool === pool.name).length;
  if (pods.length === 0 || room <= 0) return [];
  const { nodes } = solve({ ...snapshot, pools: [{ ...pool, limits: { nodes: room } }], nodes: [], pods, limits: {} });
  const placed = new Set(nodes.flatMap((node) => node.pods));
  return nodes.length > 0 ? [{ pool, nodes, pods: pods.filter(({ id }) => placed.has(id)) }] : [];
}
