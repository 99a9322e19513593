export interface Backoff {
  readonly baseMs: number;
  readonly maxMs: number;
}

/**
 * The wait after so many failures in a row, doubling from `baseMs` at the first. With `random` it falls between half
 * of that and the whole, so that clients which failed together don't return together.
 */
export function backoffMs(failures: number, { baseMs, maxMs }: Backoff, random?: () => number): number {
  const ms = Math.min(maxMs, baseMs * 2 ** Math.max(0, failures - 1));
  return random ? Math.round((ms * (1 + random())) / 2) : ms;
}
