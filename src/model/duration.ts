/** Every time in the model is milliseconds since the epoch, and every duration is milliseconds. */
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

const UNITS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: SECOND, m: MINUTE, h: HOUR };
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/gy;

/** Reads a duration that is not negative, as Go writes it (`1h30m`, `0`), or gives undefined if it isn't one. */
export function parseDuration(text: string): number | undefined {
  if (text === "0") return 0;
  const parts = [...text.matchAll(PART)];
  if (text === "" || parts.map(([part]) => part).join("") !== text) return undefined;
  return parts.reduce((total, [, amount, unit = ""]) => total + Number(amount) * (UNITS[unit] ?? 0), 0);
}

/** In whole seconds, as `1h30m` or `45s`. */
export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / SECOND);
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  return (
    Object.entries(parts)
      .map(([unit, amount]) => (amount > 0 ? `${amount}${unit}` : ""))
      .join("") || "0s"
  );
}
