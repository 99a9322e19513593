import { Billing } from "../../model/bill.js";
import { priceOfPools } from "../../model/objective.js";
import type { PlanSettings } from "../../model/plan.js";
import { pendingPods } from "../../model/pods-by-node.js";
import type { SizedWorkload } from "../../model/right-sizing.js";
import type { Savings } from "../../model/savings.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { SolveHooks, Solver } from "../../model/solver.js";
import type { DisruptionInput } from "../disruption/input.js";
import { settle } from "../disruption/settle.js";
import { exposureOf } from "../resilience.js";
import { afterAllWaits, assumptionsOf } from "./assumptions.js";
import { lowerBoundOf } from "./bound.js";
import { costsOf } from "./costs.js";
import { hardwareSavingOf } from "./hardware.js";
import { storyOf } from "./moves.js";
import { rightSize } from "./right-sizing.js";
import { ruleCostsOf } from "./rule-costs.js";
import { usagesOf } from "./usage.js";
import { hasSpotPrices } from "./widenings.js";

/** What right-sizing goes by. `hooks` are made as its own search for moves begins. */
export interface Sizing {
  readonly workloads: readonly SizedWorkload[];
  hooks?(): SolveHooks;
}

/** The moves are the controller's own, from the same code. `hooks` can stop the search for them, and nothing else. */
export function findSavings(solve: Solver, given: DisruptionInput, hooks?: SolveHooks, sizing?: Sizing): Savings {
  const { input, notes } = afterAllWaits(assumptionsOf(given));
  const settlement = settle(solve, input, hooks);
  const { moves, nameOf } = storyOf(input.snapshot, settlement.rounds.flat());
  const before = usagesOf(input.snapshot);
  const currentPricePerHour = priceOfPools(input.snapshot);
  const pricePerHour = priceOfPools(settlement.snapshot);
  // Running pods may break a rule that binds only as they are scheduled, and so cost less than any plan could.
  const bound = Math.min(lowerBoundOf(solve, input.snapshot, input.settings.plan), pricePerHour, currentPricePerHour);
  return {
    currentPricePerHour,
    pricePerHour,
    lowerBoundPerHour: bound,
    ...billsOf(solve, input.snapshot, settlement.snapshot, input.settings.plan),
    complete: settlement.atRest,
    moves: moves.sort((a, b) => b.savingPerHour - a.savingPerHour),
    before,
    after: usagesOf(settlement.snapshot, settlement.blockers).map((node) => ({ ...node, name: nameOf(node.name) })),
    rules: ruleCostsOf(solve, input, settlement),
    costs: costsOf(before),
    resilience: { before: exposureOf(input.snapshot), after: exposureOf(settlement.snapshot, nameOf) },
    rightSizing:
      sizing && rightSize(solve, { ...input, snapshot: settlement.snapshot }, sizing.workloads, sizing.hooks?.()),
    notes: [...notes, ...leftOut(input.snapshot)],
  };
}

function billsOf(
  solve: Solver,
  before: Snapshot,
  after: Snapshot,
  settings: PlanSettings,
): Pick<Savings, "bills" | "hardwareSavingPerHour" | "commitments" | "estimatedNodes"> {
  const [from, to] = [new Billing(before, settings), new Billing(after, settings)];
  const bills = { before: from.bill(), after: to.bill() };
  const saving = bills.before.total - bills.after.total;
  const hardware = saving > 0 ? hardwareSavingOf(solve, before, after, settings) : 0;
  const [usedBefore, usedAfter] = [from.commitmentUse(), to.commitmentUse()];
  const estimated = [...before.nodes, ...after.nodes].filter((node) => from.isEstimate(node));
  return {
    bills,
    hardwareSavingPerHour: Math.max(Math.min(hardware, saving), 0),
    commitments: settings.commitments.map(({ name }, at) => ({
      name,
      usedBefore: usedBefore[at] ?? 0,
      usedAfter: usedAfter[at] ?? 0,
    })),
    estimatedNodes: new Set(estimated.map(({ name }) => name)).size,
  };
}

function leftOut({ nodes, pods, pools }: Snapshot): string[] {
  const outside = nodes.filter(({ pool }) => pool === undefined);
  const pending = pendingPods({ pods });
  return [
    outside[0] &&
      `Nodes of no pool (${outside.length}), such as ${outside[0].name}, are in no sum. They stay, and may take pods.`,
    pending[0] &&
      `Pods that have no node (${pending.length}), such as ${pending[0].id}, are left out; \`dovetail plan\` prices them.`,
    pools.some(hasSpotPrices) || pools.length === 0
      ? undefined
      : "What spot would save is unknown, as the catalog has no spot prices; `dovetail save-catalog` gets your account's.",
  ].filter((note) => note !== undefined);
}
