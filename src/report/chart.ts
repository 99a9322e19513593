/** Charts of block characters, for a terminal. */

const EIGHTHS = " ▁▂▃▄▅▆▇█";

/** A column for each value, from zero to `top`, as lines from the highest down. A value above zero always shows. */
export function bars(values: readonly number[], top: number, height: number): string[] {
  const levels = values.map((value) => (value > 0 ? Math.max(Math.round((value / top) * height * 8), 1) : 0));
  return Array.from({ length: height }, (_, line) => {
    const below = (height - 1 - line) * 8;
    return levels.map((level) => EIGHTHS[Math.min(Math.max(level - below, 0), 8)]).join("");
  });
}

/** Cuts the items into that many runs of equal length. */
export function runsOf<T>(items: readonly T[], count: number): T[][] {
  const edge = (index: number): number => Math.floor((index * items.length) / count);
  return Array.from({ length: count }, (_, index) => items.slice(edge(index), edge(index + 1)));
}
