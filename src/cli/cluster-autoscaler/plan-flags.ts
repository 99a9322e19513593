import type { PlanSettings } from "../../model/plan.js";
import { groupChoiceOf, groupSettings } from "../../run/groups/settings.js";

export interface GroupFlags {
  readonly expander?: string;
  readonly balanceSimilarNodeGroups?: boolean;
}

/** So that `plan --groups` chooses among groups as the controller would. */
export function withGroupChoice<T extends { settings: PlanSettings }>(given: T, flags: GroupFlags): T {
  const { expander = "", balanceSimilarNodeGroups = false } = flags;
  const values = new Map([
    ["expander", [expander]],
    ["balance-similar-node-groups", [String(balanceSimilarNodeGroups)]],
  ]);
  return { ...given, settings: { ...given.settings, groupChoice: groupChoiceOf(groupSettings(values)) } };
}
