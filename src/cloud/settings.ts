import { parseDuration } from "../model/duration.js";
import { InputError } from "../model/errors.js";
import type { Setting, SettingValues } from "./provider.js";
import { flagOf } from "./provider.js";

/** Reads a cloud's settings by variable. An empty value is an absent one, as Helm charts pass them. */
export class SettingReader {
  constructor(
    private readonly table: readonly Setting[],
    private readonly values: SettingValues,
  ) {}

  optional(variable: string): string | undefined {
    return this.values[variable]?.trim() || this.setting(variable)?.default || undefined;
  }

  required(variable: string): string {
    const value = this.optional(variable);
    if (value === undefined) throw new InputError(`${this.name(variable)} must be set`);
    return value;
  }

  boolean(variable: string): boolean {
    return this.parsed(variable, "true or false", parseBoolean);
  }

  /** A whole number that is not negative. */
  count(variable: string): number {
    return this.parsed(variable, "a whole number", (text) => (/^\d{1,9}$/.test(text) ? Number(text) : undefined));
  }

  /** A part of a whole, from 0 up to but not including 1. */
  share(variable: string): number {
    const parse = (text: string): number | undefined =>
      Number(text) >= 0 && Number(text) < 1 ? Number(text) : undefined;
    return this.parsed(variable, "a number from 0 to below 1, such as 0.075 for 7.5%", parse);
  }

  /** In milliseconds. */
  duration(variable: string): number {
    return this.parsed(variable, "a duration such as 1m or 90s", parseDuration);
  }

  oneOf<T extends string>(variable: string, choices: readonly T[]): T {
    const parse = (text: string): T | undefined =>
      choices.find((choice) => choice.toLowerCase() === text.toLowerCase());
    return this.parsed(variable, `one of ${choices.join(", ")}`, parse);
  }

  /** The origin of an `https://` URL, if there is one. */
  endpoint(variable: string): string | undefined {
    const origin = (text: string): string | undefined =>
      text.startsWith("https://") && URL.canParse(text) ? new URL(text).origin : undefined;
    return this.optional(variable) && this.parsed(variable, "an https:// URL", origin);
  }

  /** One gate of a list such as `A=true,B=false`. */
  gate(variable: string, gate: string, byDefault: boolean): boolean {
    const pairs = (this.optional(variable) ?? "").split(",").map((pair) => pair.split("=").map((part) => part.trim()));
    const pair = pairs.findLast(([name]) => name === gate);
    const value = pair ? parseBoolean(pair[1] ?? "") : byDefault;
    if (value === undefined) throw new InputError(`${this.name(variable)} must give ${gate} as true or false`);
    return value;
  }

  /** `parse` gives undefined for a bad value, and `wanted` ends the sentence "… but must be". */
  parsed<T>(variable: string, wanted: string, parse: (text: string) => T | undefined): T {
    const text = this.required(variable);
    const value = parse(text);
    if (value !== undefined) return value;
    throw new InputError(`${this.name(variable)} is ${JSON.stringify(text)}, but must be ${wanted}`);
  }

  private setting(variable: string): Setting | undefined {
    return this.table.find((setting) => setting.variable === variable);
  }

  private name(variable: string): string {
    return `${variable} (--${flagOf(this.setting(variable) ?? { variable })})`;
  }
}

/** As Go spells them. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(true|t|1)$/i.test(text)) return true;
  return /^(false|f|0)$/i.test(text) ? false : undefined;
}

export function memoryOverheadSetting(byDefault: string): Setting {
  const description = "the share of an instance's memory that the kubelet is expected not to see";
  return { variable: "VM_MEMORY_OVERHEAD_PERCENT", default: byDefault, description };
}
