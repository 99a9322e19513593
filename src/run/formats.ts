import { parseDuration } from "../model/duration.js";
import { InputError } from "../model/errors.js";
import { parseQuantity } from "../model/quantity.js";
import type { Resources } from "../model/resources.js";

/** Reads a setting's text, or gives undefined if it is not what `expects` says. */
export interface Format<T> {
  readonly expects: string;
  read(text: string): T | undefined;
}

/** It throws an `InputError` that names the flag. */
export function readFlag<T>(flag: string, given: string, format: Format<T>): T {
  const value = format.read(given);
  if (value === undefined) throw new InputError(`${flag} is ${JSON.stringify(given)}; it must be ${format.expects}`);
  return value;
}

const TRUE = ["1", "t", "T", "true", "True", "TRUE"];
const FALSE = ["0", "f", "F", "false", "False", "FALSE"];

export const boolean: Format<boolean> = {
  expects: "true or false",
  read: (text) => (TRUE.includes(text) || FALSE.includes(text) ? TRUE.includes(text) : undefined),
};
export const duration: Format<number> = { expects: "a duration such as 10s or 1h30m", read: parseDuration };
export const amount: Format<number> = {
  expects: "a number that is not negative",
  read: (text) => (/^(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : undefined),
};
export const text: Format<string> = { expects: "text", read: (value) => value };

export function integer(min: number, max: number): Format<number> {
  return {
    expects: `a whole number from ${min} to ${max}`,
    read: (value) =>
      /^-?\d+$/.test(value) && Number(value) >= min && Number(value) <= max ? Number(value) : undefined,
  };
}

export function oneOf<const T extends string>(...choices: T[]): Format<T> {
  return { expects: `one of ${choices.join(", ")}`, read: (value) => choices.find((choice) => choice === value) };
}

/** `a=1, b=2` */
export function pairs<T>(
  list: string,
  read: (name: string, value: string) => T | undefined,
): Record<string, T> | undefined {
  const entries: [string, T][] = [];
  for (const pair of list.split(",").filter((part) => part.trim() !== "")) {
    const [name, value, ...rest] = pair.split("=").map((part) => part.trim());
    const parsed = name && value !== undefined && rest.length === 0 ? read(name, value) : undefined;
    if (!name || parsed === undefined) return undefined;
    entries.push([name, parsed]);
  }
  return Object.fromEntries(entries);
}

export const resources: Format<Resources> = {
  expects: "a list such as cpu=1000,memory=4Ti",
  read: (list) =>
    pairs(list, (name, value) => (value.startsWith("-") ? undefined : parseQuantity(name, value, "down"))),
};
