/** Control characters, and those that reorder or break a line. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Text from the input, spelt so that a terminal shows it and doesn't act on it. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const STYLES = { bold: 1, dim: 2, red: 31 };

export type Paint = (style: keyof typeof STYLES, text: string) => string;

export function painter(colour: boolean): Paint {
  return (style, text) => (colour ? `\u001b[${STYLES[style]}m${text}\u001b[0m` : text);
}

export interface Column<Row> {
  readonly title: string;
  /** Numbers are set to the right. */
  readonly numeric?: boolean;
  cell(row: Row): string;
}

/** The titles in capitals, then a line for each row. */
export function table<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string[] {
  const padded = columns.map(({ title, numeric, cell }) => {
    const cells = [title.toUpperCase(), ...rows.map((row) => printable(cell(row)))];
    const width = cells.reduce((widest, text) => Math.max(widest, text.length), 0);
    return cells.map((text) => (numeric ? text.padStart(width) : text.padEnd(width)));
  });
  return (padded[0] ?? []).map((_, line) =>
    padded
      .map((cells) => cells[line])
      .join("  ")
      .trimEnd(),
  );
}

/** `1 node`, `1,200 nodes`. */
export function counted(count: number, noun: string): string {
  return `${withSeparators(String(count))} ${noun}${count === 1 ? "" : "s"}`;
}

/** `Intl` would do it too, but takes a noticeable time to load. */
export function withSeparators(number: string): string {
  return number.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

/** `a, b, c and 4 more`. */
export function listed(names: readonly string[], shown = 5): string {
  const more = names.length > shown ? ` and ${withSeparators(String(names.length - shown))} more` : "";
  return names.slice(0, shown).join(", ") + more;
}

/** Sections with an empty line between them. One with no lines is left out. */
export function page(sections: readonly (readonly string[])[]): string {
  const filled = sections.filter((lines) => lines.length > 0);
  return `${filled.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}
