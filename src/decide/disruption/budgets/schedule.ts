/**
 * Schedules in robfig/cron's standard dialect, which Karpenter's budgets use. Cron libraries differ on what they
 * accept and on what `5/15` means, so each field is spelt out as a list before croner does the calendar work.
 */
import { Cron } from "croner";

/** Gives the first hit after a time, or Infinity if there is none. */
type Schedule = (after: number) => number;

interface Field {
  readonly name: string;
  readonly min: number;
  readonly max: number;
  readonly words?: readonly string[];
}

const FIELDS: readonly Field[] = [
  { name: "minute", min: 0, max: 59 },
  { name: "hour", min: 0, max: 23 },
  { name: "day of the month", min: 1, max: 31 },
  { name: "month", min: 1, max: 12, words: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") },
  { name: "weekday", min: 0, max: 6, words: "sun mon tue wed thu fri sat".split(" ") },
];

const MACROS: ReadonlyMap<string, string> = new Map([
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);

/** It throws an error that says what is wrong with the text or the time zone. */
export function parseSchedule(text: string, timeZone?: string): Schedule {
  const parts = (MACROS.get(text.trim()) ?? text).trim().split(/\s+/);
  if (parts.length !== FIELDS.length) throw new Error("it must have five fields, or be a macro such as @daily");
  const pattern = FIELDS.map((field, index) => spellOut(field, parts[index] ?? "")).join(" ");
  const cron = new Cron(pattern, timeZone === undefined ? { utcOffset: 0 } : { timezone: timeZone });
  return (after) => cron.nextRun(new Date(after))?.getTime() ?? Infinity;
}

/** A bare star is kept: where neither kind of day has one, a date need match only one of them. */
function spellOut(field: Field, text: string): string {
  const ranges = text.split(",").filter((range) => range !== "");
  if (ranges.length === 0) throw new Error(`the ${field.name} is empty`);
  const values = ranges.flatMap((range) => expand(field, range));
  return ranges.some((range) => /^[*?](\/0*1)?$/.test(range)) ? "*" : [...new Set(values)].join(",");
}

function expand(field: Field, range: string): number[] {
  const match = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(range);
  if (!match) throw new Error(`the ${field.name} "${range}" is not a value, a range or a step`);
  const [, from, to, stride] = match;
  const first = from === undefined ? field.min : numberOf(field, from);
  const open = from === undefined || stride !== undefined;
  const last = to === undefined ? (open ? field.max : first) : numberOf(field, to);
  const step = Number(stride ?? 1);
  if (first > last) throw new Error(`the ${field.name} range "${range}" runs backwards; ${extent(field)}`);
  if (step === 0) throw new Error(`the ${field.name} "${range}" has a step of 0`);
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, index) => first + index * step);
}

function numberOf(field: Field, text: string): number {
  const value = /^\d+$/.test(text) ? Number(text) : field.min + (field.words?.indexOf(text.toLowerCase()) ?? -1);
  if (value < field.min || value > field.max) throw new Error(`"${text}" is no ${field.name}; ${extent(field)}`);
  return value;
}

function extent({ min, max, words }: Field): string {
  return words ? `they run from ${min} (${words[0]}) to ${max} (${words.at(-1)})` : `they run from ${min} to ${max}`;
}
