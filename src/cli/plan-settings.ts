import { type Command, Option } from "commander";
import type { PlanSettings } from "../model/plan.js";
import type { Resources } from "../model/resources.js";
import { parseSettings, SETTINGS } from "../run/settings.js";
import { flagOf } from "./settings.js";

const VARIABLES = ["EFFORT", "NODE_COST", "MAX_NODE_SIZE", "LIMITS", "PREFERENCE_POLICY", "MIN_VALUES_POLICY"];

/** The controller's flags, but not its environment variables: a call gives the same plan in any shell. */
const OPTIONS = SETTINGS.filter(({ variable }) => VARIABLES.includes(variable)).map((setting) => {
  const choices = setting.format.expects.startsWith("one of") ? `: ${setting.format.expects}` : "";
  const description = `${setting.description.replace(/^./, (letter) => letter.toLowerCase())}${choices}`;
  const option = new Option(`--${flagOf(setting)} <value>`, description);
  return {
    variable: setting.variable,
    option: setting.default ? option.default(setting.default, setting.default) : option,
  };
});

export function addPlanSettings(command: Command): Command {
  for (const { option } of OPTIONS) command.addOption(option);
  return command;
}

/** `limits` are over the whole cluster. */
export function planSettingsOf(command: Command): { settings: PlanSettings; limits: Resources } {
  const values = OPTIONS.map(({ variable, option }) => [variable, command.getOptionValue(option.attributeName())]);
  const { plan, limits } = parseSettings(Object.fromEntries(values));
  return { settings: plan, limits };
}
