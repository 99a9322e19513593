import { MOVE_ANNOTATION } from "../../model/annotations.js";
import { type Blocker, type Move, nodesOf, RETIRING_TAINT } from "../../model/move.js";
import type { Placement } from "../../model/plan.js";
import { DISRUPTED_TAINT } from "../../model/taint.js";
import { editNode } from "../edit.js";
import { launchNodes } from "../provision/launch-nodes.js";
import type { Cluster } from "../state/cluster.js";
import { readPodsOn } from "../state/uncached.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { taint, tell } from "./marks.js";
import type { MoveRecord } from "./record.js";
import { StepCheck } from "./step-check.js";
import { describeMove, removalReason } from "./words.js";

interface BeginDeps extends Uses<"kube" | "clock" | "random" | "log" | "settings" | "events"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
}

/** Whether the cluster has changed, since the pass saw it, in a way that only calls for another pass. */
export function isOvertaken(
  deps: Pick<BeginDeps, "clock" | "cluster">,
  move: Move,
  keys: ReadonlyMap<string, string>,
): boolean {
  const { cluster } = deps;
  const names = nodesOf(move);
  const isTaken = (name: string): boolean => cluster.isLeaving(name) || cluster.isNominated(name);
  // A destination may be the launch of an earlier move that was not begun.
  const isMissing = ({ name }: Placement): boolean =>
    !move.launches.some((launch) => launch.name === name) && cluster.isLeaving(keys.get(name) ?? name);
  return (
    names.some(isTaken) ||
    move.steps.some(({ placements }) => placements.some(isMissing)) ||
    new StepCheck(deps, move.steps[0]?.nodes ?? [], move.reason).budgetBlocker() !== undefined ||
    new StepCheck(deps, names, move.reason).ruleBlocker() !== undefined
  );
}

/**
 * Taints a move's nodes, launches their replacements, and then writes the move on the nodes. Until that last write
 * there is no move, only taints that the next sweep lifts. `keys` maps the names of planned nodes to their
 * `StateNode.key`, and gains those of this move. If a blocker is returned, the move has to be called off.
 */
export async function begin(deps: BeginDeps, move: Move, keys: Map<string, string>): Promise<Blocker | undefined> {
  const { cluster, clock, random, steering } = deps;
  const { reason, steps, savingPerHour, evictions } = move;
  const names = nodesOf(move);
  await all(
    steps.flatMap(({ nodes }, step) =>
      nodes.map((name) => taint(deps, name, step === 0 ? DISRUPTED_TAINT : RETIRING_TAINT)),
    ),
  );
  const keyOf = (name: string): string => keys.get(name) ?? cluster.stateNode(name)?.key ?? name;
  const planned = new Set(move.launches.map(({ name }) => name));
  for (const { name, pods } of steps.flatMap(({ placements }) => placements)) {
    if (!planned.has(name)) steering.assign(pods, keyOf(name));
  }

  const launches: MoveRecord["launches"] = {};
  if (move.launches.length > 0) {
    const blocker = new StepCheck(deps, names, reason, await readPodsOn(deps, names)).ruleBlocker();
    if (blocker) return blocker;
    const launched = await launchNodes(deps, move.launches, removalReason(reason));
    for (const [index, { name, pool }] of move.launches.entries()) {
      // A key that no node has makes the move fail as one whose replacement is lost.
      const key = launched[index] ?? `(${name})`;
      keys.set(name, key);
      launches[key] = pool;
      tell(deps, key, {
        reason: "DisruptionLaunching",
        message: `Launching to replace ${names.join(", ")} (${reason})`,
      });
    }
  }

  const common = {
    id: Math.floor(random() * 36 ** 8).toString(36),
    reason,
    startedAt: clock.now(),
    savingPerHour,
    evictions,
    launches,
  };
  const writes = steps.flatMap(({ nodes, placements }, step) =>
    nodes.map((name) => {
      const own = new Set(cluster.podsOn(name).map(({ pod }) => pod.id));
      const places = placements
        .map(({ name: to, pods }) => [keyOf(to), pods.filter((id) => own.has(id))] as const)
        .filter(([, pods]) => pods.length > 0);
      const record: MoveRecord = { ...common, step, places: Object.fromEntries(places) };
      return editNode(deps, name, () => ({ annotations: { [MOVE_ANNOTATION]: JSON.stringify(record) } }));
    }),
  );
  await all(writes);
  const types = move.launches.map(({ instanceType }) => instanceType);
  deps.log.info({ ...common, nodes: names, types, steps: steps.length }, "began a move");
  if (reason === "Underutilized") {
    for (const name of names) tell(deps, name, { reason: "ConsolidationApproved", message: describeMove(move) });
  }
  return undefined;
}

/** Lets every write end before it rejects, so that none lands after the move has been undone. */
async function all(writes: readonly Promise<void>[]): Promise<void> {
  await Promise.allSettled(writes);
  await Promise.all(writes);
}
