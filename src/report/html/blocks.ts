/** The parts that every report is made of. */
import { formatMoney } from "../money.js";
import { type Column, counted } from "../terminal.js";
import { type Content, html, type Markup } from "./markup.js";

const ROWS_IN_VIEW = 15;

export interface Tile {
  readonly name: string;
  readonly pricePerHour: number;
  readonly remark?: string;
}

export function tiles(prices: readonly Tile[], currency: string): Markup {
  const tile = ({ name, pricePerHour, remark }: Tile): Markup => html`<div>
    <dt>${name}</dt>
    <dd><b>${formatMoney(pricePerHour, currency, "month")}</b> a month</dd>
    <dd>${formatMoney(pricePerHour, currency, "hour")} an hour${remark && `, ${remark}`}</dd>
  </div>`;
  return html`<dl class="tiles">${prices.map(tile)}</dl>`;
}

export function paragraphs(texts: readonly string[], kind: "plain" | "warning" = "plain"): Markup[] {
  return texts.map((text) => html`<p class="${kind}">${text}</p>`);
}

export function disclosure(summary: string, body: Content): Markup {
  return html`<details class="row"><summary>${summary}</summary>${body}</details>`;
}

/** Draws the first few items, and the rest behind a disclosure. With no items there is nothing. */
export function folded<T>(items: readonly T[], noun: string, draw: (some: readonly T[]) => Content): Content {
  const rest = items.slice(ROWS_IN_VIEW);
  const more = rest.length > 0 && disclosure(counted(rest.length, `more ${noun}`), draw(rest));
  return items.length > 0 && [draw(items.slice(0, ROWS_IN_VIEW)), more];
}

/** On a narrow screen it scrolls, so it takes the keyboard's focus. */
export function table<Row>(name: string, columns: readonly Column<Row>[], rows: readonly Row[]): Content {
  const align = ({ numeric }: Column<Row>): Content => numeric && html` class="number"`;
  const titles = columns.map((column) => html`<th scope="col"${align(column)}>${column.title}</th>`);
  const line = (row: Row): Markup =>
    html`<tr>${columns.map((column) => html`<td${align(column)}>${column.cell(row)}</td>`)}</tr>`;
  return folded(
    rows,
    "row",
    (some) => html`<div class="scroll" role="group" aria-label="${name}" tabindex="0">
      <table><thead><tr>${titles}</tr></thead><tbody>${some.map(line)}</tbody></table>
    </div>`,
  );
}
