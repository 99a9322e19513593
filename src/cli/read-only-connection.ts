import type { Command } from "commander";
import type { CloudConnection, Provider, SettingValues } from "../cloud/provider.js";
import { systemClock } from "../host/clock.js";
import { silentLog } from "../host/log.js";
import { InputError, messageOf } from "../model/errors.js";
import { printNotes } from "./console.js";
import { settingValues } from "./settings.js";

/** As each cloud calls the setting that `--region` stands for. */
const REGION_VARIABLE = /(^|_)(REGION|REGION_ID|LOCATION)$/;

/** The cloud's settings from the command's flags and the environment, with `--region` over them. */
export function accountSettings(command: Command, { settings }: Provider, region?: string): SettingValues {
  const regions = settings.filter(({ variable }) => region && REGION_VARIABLE.test(variable));
  return {
    ...settingValues(command, settings),
    ...Object.fromEntries(regions.map(({ variable }) => [variable, region])),
  };
}

/** For a command that reads an account, with no cluster. What the cloud warns of is printed as a note. */
export function readOnlyConnection(settings: SettingValues): CloudConnection {
  const warn: CloudConnection["log"]["warn"] = ({ error }, message) =>
    printNotes([error ? `${message}: ${error}` : message]);
  return {
    settings,
    clock: systemClock,
    readOnly: true,
    log: { ...silentLog, warn, error: warn },
    cluster: () => Promise.reject(new Error("there is no cluster")),
    observe() {},
  };
}

/** Whatever the cloud refuses is the caller's to mend. */
export function readAccount<T>(
  cloud: string,
  settings: SettingValues,
  read: (connection: CloudConnection) => Promise<T>,
): Promise<T> {
  return read(readOnlyConnection(settings)).catch((error) => {
    throw error instanceof InputError ? error : new InputError(`can't read from ${cloud}: ${messageOf(error)}`);
  });
}
