/** Plays an edit out on a snapshot, with the controller's own planning and moves. */
import type { Diff, Drift, Rollout } from "../model/diff.js";
import { groupBy } from "../model/group-by.js";
import type { Node } from "../model/node.js";
import { priceOfPools } from "../model/objective.js";
import type { Pod } from "../model/pod.js";
import type { Pool } from "../model/pool.js";
import type { Snapshot } from "../model/snapshot.js";
import type { SolveHooks, Solver } from "../model/solver.js";
import { vacate } from "./disruption/apply.js";
import { allowedDisruptions, budgetsAt } from "./disruption/budgets/budgets.js";
import { isMovable } from "./disruption/candidate.js";
import type { DisruptionInput } from "./disruption/input.js";
import { settle } from "./disruption/settle.js";
import { openingOf } from "./explain/budget.js";
import { makePlan } from "./plan.js";
import { afterAllWaits, assumptionsOf } from "./savings/assumptions.js";
import { withPlan } from "./savings/usage.js";

export interface ManifestEdit extends Pick<Diff, "drifts" | "possibleDrifts" | "reverted"> {
  readonly before: Snapshot;
  /** With the manifests applied, and nothing done about them yet. */
  readonly after: Snapshot;
  /** How long one node takes to be replaced, from the launch to the end of the drain. */
  readonly replacementMs: number;
}

type DiffSettings = Pick<DisruptionInput, "now" | "settings">;

export function diffOf(solve: Solver, edit: ManifestEdit, terms: DiffSettings, hooks?: SolveHooks): Diff {
  const { drifts, possibleDrifts, reverted, replacementMs } = edit;
  const all = [...drifts, ...possibleDrifts];
  const names = new Set(all.map(({ node }) => node));
  const before = provisioned(solve, edit.before, terms, hooks);
  const after = provisioned(solve, withDrift(edit.after, all, reverted), terms, hooks);
  const displaced = after.snapshot.pods.filter((pod) => names.has(pod.nodeName ?? "") && isMovable(pod));
  const homeless = homelessOf(solve, after.snapshot, names, displaced, terms, hooks);

  const rolled = rollOut(solve, after.snapshot, names, terms, hooks);
  const held = [...names].flatMap((node) => {
    const blocker = rolled.blockers.get(node);
    return blocker && !["turn", "budget", "destination"].includes(blocker.rule) ? [{ node, blocker }] : [];
  });
  const stays = new Set(held.map(({ node }) => node));
  const going = groupBy(
    all.filter(({ node }) => !stays.has(node)),
    ({ pool }) => pool,
  );
  const nodesOf = groupBy(after.snapshot.nodes, ({ pool }) => pool);
  const rollouts = after.snapshot.pools.flatMap((pool) => {
    const count = going.get(pool.name)?.length;
    return count ? [rolloutOf(pool, nodesOf.get(pool.name) ?? [], count, terms.now, replacementMs)] : [];
  });

  const wasStuck = new Set(before.unschedulable.map(({ pod }) => pod));
  const remaining = new Set(edit.after.pods.flatMap(({ id, nodeName }) => (nodeName ? id : [])));
  const isRunning = (pod: Pod): boolean => pod.nodeName !== undefined && pod.deletedAt === undefined && isMovable(pod);
  const old = new Set(edit.before.pods.filter(isRunning).map(({ id }) => id));
  const [from, to] = [before.snapshot, rolled.snapshot].map((snapshot) =>
    settle(solve, afterAllWaits(assumptionsOf({ ...terms, snapshot })).input, hooks),
  );
  return {
    drifts,
    possibleDrifts,
    reverted,
    held,
    evictions: displaced.flatMap(({ id, nodeName = "" }) =>
      stays.has(nodeName) || !remaining.has(id) ? [] : [{ pod: id, node: nodeName }],
    ),
    deletedPods: [...old].filter((id) => !remaining.has(id)),
    rollouts,
    unschedulable: [...after.unschedulable.filter(({ pod }) => !wasStuck.has(pod)), ...homeless],
    currentPricePerHour: priceOfPools(before.snapshot),
    pricePerHour: priceOfPools(rolled.snapshot),
    settledPricePerHour:
      from?.atRest && to?.atRest
        ? { before: priceOfPools(from.snapshot), after: priceOfPools(to.snapshot) }
        : undefined,
    complete: rolled.atRest,
  };
}

function withDrift(snapshot: Snapshot, drifts: readonly Drift[], reverted: readonly string[]): Snapshot {
  const reasons = new Map(drifts.map(({ node, reason }) => [node, reason]));
  const nodes = snapshot.nodes.map((node): Node => {
    const reason = reasons.get(node.name);
    if (!reason && !reverted.includes(node.name)) return node;
    return { ...node, claim: { name: node.name, ...node.claim, drift: reason ? { reason, since: 0 } : undefined } };
  });
  return { ...snapshot, nodes };
}

/** The cluster once its pending pods have nodes, and those nodes run. */
function provisioned(
  solve: Solver,
  snapshot: Snapshot,
  { settings }: DiffSettings,
  hooks?: SolveHooks,
): Pick<Diff, "unschedulable"> & { snapshot: Snapshot } {
  const plan = makePlan(solve, snapshot, settings.plan, hooks);
  const placed = withPlan(snapshot, plan);
  const nodes = placed.nodes.map((node): Node => (node.phase === "starting" ? { ...node, phase: "running" } : node));
  return { snapshot: { ...placed, nodes }, unschedulable: plan.unschedulable };
}

/** The pods that would have no place if every drifted node were gone. */
function homelessOf(
  solve: Solver,
  snapshot: Snapshot,
  names: ReadonlySet<string>,
  displaced: readonly Pod[],
  { settings }: DiffSettings,
  hooks?: SolveHooks,
): Diff["unschedulable"] {
  // A static pool replaces its nodes one for one, which no plan for pending pods does.
  const statics = new Set(snapshot.pools.flatMap(({ name, replicas }) => (replicas === undefined ? [] : name)));
  const gone = new Set(
    snapshot.nodes.flatMap(({ name, pool = "" }) => (names.has(name) && !statics.has(pool) ? name : [])),
  );
  const pods = displaced.filter(({ nodeName = "" }) => gone.has(nodeName));
  if (pods.length === 0) return [];
  const problem = { ...vacate(snapshot, gone, pods), nodes: snapshot.nodes.filter(({ name }) => !gone.has(name)) };
  return makePlan(solve, problem, { ...settings.plan, effort: "fast" }, hooks).unschedulable;
}

/** Replaces the drifted nodes and no other. Budgets decide only how long that takes, so they are lifted here. */
function rollOut(
  solve: Solver,
  snapshot: Snapshot,
  names: ReadonlySet<string>,
  terms: DiffSettings,
  hooks?: SolveHooks,
): Pick<ReturnType<typeof settle>, "snapshot" | "blockers" | "atRest"> {
  if (names.size === 0) return { snapshot, blockers: new Map(), atRest: true };
  const pools = snapshot.pools.map((pool) => ({ ...pool, disruption: { ...pool.disruption, budgets: [] } }));
  const { input } = assumptionsOf({ ...terms, snapshot: { ...snapshot, pools } });
  const later = { rule: "turn", message: "it is not part of the rollout" } as const;
  const others = snapshot.nodes.flatMap(({ name, claim }) => (claim?.drift && !names.has(name) ? name : []));
  const externalBlockers = [
    { reasons: ["Empty", "Underutilized", "Expired"] as const, blocker: later },
    { nodes: others, blocker: later },
  ];
  const settlement = settle(solve, { ...input, externalBlockers }, hooks);
  return { ...settlement, snapshot: { ...settlement.snapshot, pools: snapshot.pools } };
}

/** Replaces as many nodes at a time as the budgets allow, and waits out their schedules. */
function rolloutOf(pool: Pool, all: readonly Node[], count: number, now: number, replacementMs: number): Rollout {
  const nodes = all.filter(({ phase }) => phase !== "leaving");
  const rollout = { pool: pool.name, nodes: count, batches: 0 };
  let at = now;
  for (let left = count; left > 0; at += replacementMs, rollout.batches++) {
    const opensAt = openingOf(pool, nodes, "Drifted", at);
    if (opensAt === undefined) return rollout;
    at = opensAt;
    left -= allowedDisruptions(budgetsAt(pool, at), nodes, "Drifted");
  }
  return { ...rollout, durationMs: at - now };
}
