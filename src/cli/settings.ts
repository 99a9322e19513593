import { type Command, Option } from "commander";
import type { Setting, SettingValues } from "../cloud/provider.js";
import { flagOf, isSwitch } from "../cloud/provider.js";

/** Gives each setting a flag. Clouds share some, so one that the command already has is skipped. */
export function addSettings(command: Command, settings: readonly Setting[]): void {
  for (const setting of settings) {
    const option = optionOf(setting);
    if (!command.options.some(({ long }) => long === option.long)) command.addOption(option);
  }
}

/** The flag, else the environment variable, else the default. An empty variable counts as unset, as Helm leaves them. */
export function settingValues(command: Command, settings: readonly Setting[]): SettingValues {
  const read = (setting: Setting): string | undefined => {
    const flag: unknown = command.getOptionValue(optionOf(setting).attributeName());
    const given = flag === undefined ? process.env[setting.variable] : String(flag);
    if (given === "" && setting.whenEmpty) return setting.whenEmpty;
    return flag === undefined ? given || setting.default : given;
  };
  return Object.fromEntries(settings.map((setting) => [setting.variable, read(setting)]));
}

function optionOf(setting: Setting): Option {
  const fallback = setting.default ? `default: ${setting.default}, ` : "";
  const description = `${setting.description} (${fallback}env: ${setting.variable})`;
  return new Option(`--${flagOf(setting)} ${isSwitch(setting) ? "[true|false]" : "<value>"}`, description);
}

/** For an option that may be given many times. */
export function collect(value: string, values: string[] = []): string[] {
  return [...values, value];
}
