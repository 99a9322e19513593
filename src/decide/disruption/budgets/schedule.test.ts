import { expect, test } from "vitest";
import { parseSchedule } from "./schedule.js";

/** 2026-01-05 is a Monday. */
function hits(text: string, count: number, timeZone?: string, from = "2026-01-05T12:00:00Z") {
  const next = parseSchedule(text, timeZone);
  let at = Date.parse(from);
  return Array.from({ length: count }, () => {
    at = next(at);
    return new Date(at).toISOString().slice(5, 16);
  });
}

test.each([
  ["5/15 * * * *", ["01-05T12:05", "01-05T12:20", "01-05T12:35", "01-05T12:50", "01-05T13:05"]],
  ["@midnight", ["01-06T00:00", "01-07T00:00"]],
  ["@weekly", ["01-11T00:00"]],
  ["@hourly", ["01-05T13:00"]],
  ["0 9 * * MON-fri", ["01-06T09:00", "01-07T09:00", "01-08T09:00", "01-09T09:00", "01-12T09:00"]],
  ["0 0 ? feb sat,sun", ["02-01T00:00", "02-07T00:00"]],
  ["  0  1-9/4 * * *", ["01-06T01:00", "01-06T05:00", "01-06T09:00"]],
  // With both kinds of day, either will do.
  ["0 0 7 * fri", ["01-07T00:00", "01-09T00:00"]],
  ["0 0 */10 * fri", ["01-09T00:00", "01-11T00:00"]],
])("%s is read as robfig/cron reads it", (text, expected) => {
  expect(hits(text, expected.length)).toEqual(expected);
});

test.each([
  ["0 0 * * sat-sun", /"sat-sun" runs backwards/],
  ["0 0 * * 1-7", /"7" is no weekday; they run from 0 \(sun\) to 6 \(sat\)/],
  ["0 0 * * * *", /five fields/],
  ["@every 1h", /five fields/],
  ["0 0 L * *", /"L" is no day of the month/],
  ["0 0 * * 5#2", /not a value/],
  ["*/0 * * * *", /step of 0/],
  ["60 * * * *", /no minute/],
])("%s is refused", (text, message) => {
  expect(() => parseSchedule(text)).toThrow(message);
});

test("a time zone follows its clocks through summer time", () => {
  expect(hits("0 9 * * *", 2, "Europe/Paris", "2026-03-27T12:00:00Z")).toEqual(["03-28T08:00", "03-29T07:00"]);
});

test("a date that never comes has no hit", () => {
  expect(parseSchedule("0 0 30 2 *")(Date.parse("2026-01-05"))).toBe(Infinity);
});
