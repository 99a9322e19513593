/** Flags as Cluster Autoscaler has them: each may be given many times, and none has a variable. */
import { type Format, readFlag } from "../formats.js";

export interface Flag<T = unknown> {
  /** Without its dashes. */
  readonly name: string;
  readonly format: Format<T>;
  /** Absent for one that may be given many times. */
  readonly default?: string;
  readonly description: string;
}

/** Every value that each flag was given, by its name. */
export type FlagValues = ReadonlyMap<string, readonly string[]>;

export function flag<T>(
  name: string,
  format: Format<T>,
  byDefault: string,
  description: string,
): Flag<T> & { default: string } {
  return { name, format, default: byDefault, description };
}

export function repeated<T>(name: string, format: Format<T>, description: string): Flag<T> {
  return { name, format, description };
}

export type FlagsOf<Table> = {
  readonly [Name in keyof Table]: Table[Name] extends Flag<infer T>
    ? Table[Name] extends { default: string }
      ? T
      : T[]
    : never;
};

/** It throws an `InputError` that names a bad value. Of a flag that takes one value, the last stands. */
export function readFlags<Table extends Record<string, Flag>>(table: Table, values: FlagValues): FlagsOf<Table> {
  const read = ({ name, format, default: byDefault }: Flag): unknown => {
    const all = (values.get(name) ?? (byDefault === undefined ? [] : [byDefault])).map((given) =>
      readFlag(`--${name}`, given, format),
    );
    return byDefault === undefined ? all : all.at(-1);
  };
  return Object.fromEntries(Object.entries(table).map(([field, each]) => [field, read(each)])) as FlagsOf<Table>;
}
