import { HOUR, MINUTE } from "../../../model/duration.js";

/** An AKS maintenance configuration's `maintenanceWindow`. */
export interface MaintenanceWindow {
  readonly schedule: {
    readonly daily?: { readonly intervalDays: number };
    readonly weekly?: { readonly intervalWeeks: number; readonly dayOfWeek: string };
    readonly absoluteMonthly?: { readonly intervalMonths: number; readonly dayOfMonth: number };
    readonly relativeMonthly?: {
      readonly intervalMonths: number;
      readonly weekIndex: string;
      readonly dayOfWeek: string;
    };
  };
  readonly durationHours: number;
  readonly startTime: string;
  readonly utcOffset?: string;
  readonly startDate?: string;
  readonly notAllowedDates?: readonly { readonly start: string; readonly end: string }[];
}

const DAY = 24 * HOUR;
const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const WEEKS = ["First", "Second", "Third", "Fourth"];

/** Times here are shifted by the window's offset, so that their UTC fields read as its wall clock. */
export function isOpen(window: MaintenanceWindow, now: number): boolean {
  const local = now + clockMs(window.utcOffset ?? "+00:00");
  const today = Math.floor(local / DAY) * DAY;
  const isBarred = window.notAllowedDates?.some(
    ({ start, end }) => Date.parse(start) <= today && today <= Date.parse(end),
  );
  if (isBarred) return false;
  // A window lasts a day at most.
  return [today, today - DAY].some((day) => {
    const elapsed = local - day - clockMs(window.startTime);
    return elapsed >= 0 && elapsed < window.durationHours * HOUR && opensOn(window, new Date(day));
  });
}

/** Intervals count from the start date. */
function opensOn({ schedule, startDate }: MaintenanceWindow, day: Date): boolean {
  const start = new Date(startDate ?? 0);
  const days = Math.floor((day.getTime() - start.getTime()) / DAY);
  const months = 12 * (day.getUTCFullYear() - start.getUTCFullYear()) + day.getUTCMonth() - start.getUTCMonth();
  const weekday = WEEKDAYS[day.getUTCDay()];
  const { daily, weekly, absoluteMonthly, relativeMonthly } = schedule;
  if (days < 0) return false;
  if (daily) return days % daily.intervalDays === 0;
  if (weekly) return weekday === weekly.dayOfWeek && Math.floor(days / 7) % weekly.intervalWeeks === 0;
  if (absoluteMonthly)
    return day.getUTCDate() === absoluteMonthly.dayOfMonth && months % absoluteMonthly.intervalMonths === 0;
  if (!relativeMonthly || weekday !== relativeMonthly.dayOfWeek || months % relativeMonthly.intervalMonths !== 0)
    return false;
  if (relativeMonthly.weekIndex === "Last")
    return new Date(day.getTime() + 7 * DAY).getUTCMonth() !== day.getUTCMonth();
  return relativeMonthly.weekIndex === WEEKS[Math.floor((day.getUTCDate() - 1) / 7)];
}

/** Reads `02:30` or `-07:00`. */
function clockMs(text: string): number {
  const [hours = 0, minutes = 0] = text.split(":").map(Number);
  return (text.startsWith("-") ? -1 : 1) * (Math.abs(hours) * HOUR + minutes * MINUTE);
}
