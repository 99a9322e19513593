import { groupBy } from "../../src/model/group-by.js";
import type { Result } from "./rows.js";

const SERIES = [
  { label: "Recorded peer", colour: "#8c959f" },
  { label: "Recorded peer, size-tuned", colour: "#d4a72c" },
  { label: "Peer in this run", colour: "#bc4c00" },
  { label: "Dovetail, normal", colour: "#0969da" },
];
const [WIDTH, LEFT, RIGHT, TOP, BAR, GAP] = [760, 120, 70, 60, 13, 12];

/** An SVG of how far each planner's price is over the highest bound that is known. */
export function chartOf(results: readonly Result[]): string {
  const groups = [...groupBy(results, ({ workload }) => workload)].map(([{ name, baseline }, runs]) => {
    const own = runs.filter(({ planner }) => planner !== "peer").map(({ plan }) => plan.summary.lowerBoundPerHour);
    const bound = Math.max(baseline?.lowerBoundPerHour ?? 0, ...own);
    const priceOf = (planner: string) => runs.find((run) => run.planner === planner)?.plan.summary.pricePerHour;
    const prices = [baseline?.peerPricePerHour, baseline?.peerTunedPricePerHour, priceOf("peer"), priceOf("normal")];
    return {
      name,
      bars: prices.flatMap((price, at) => (price && bound ? [{ at, over: 100 * (price / bound - 1) }] : [])),
    };
  });
  const bars = groups.flatMap((group) => group.bars);
  const scale = (WIDTH - LEFT - RIGHT) / Math.max(...bars.map(({ over }) => over), 1);
  const parts = [text(10, 20, "Price over the lower bound (less is better)", 'font-weight="bold"')];
  for (const [place, at] of [...new Set(bars.map((bar) => bar.at))].sort().entries())
    parts.push(bar(LEFT + place * 170, 32, 11, at), text(LEFT + place * 170 + 16, 42, SERIES[at]?.label ?? ""));
  let y = TOP;
  for (const group of groups) {
    parts.push(text(LEFT - 8, y + (group.bars.length * BAR) / 2 + 4, group.name, 'text-anchor="end"'));
    for (const { at, over } of group.bars) {
      const width = Math.max(Math.round(over * scale), 1);
      parts.push(bar(LEFT, y, width, at), text(LEFT + width + 5, y + 10, `${over.toFixed(1)}%`));
      y += BAR;
    }
    y += GAP;
  }
  const open = `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y}" font-family="sans-serif" font-size="12">`;
  const title = "<title>Price over the lower bound, by workload and planner</title>";
  return [open, title, '<rect width="100%" height="100%" fill="#fff"/>', ...parts, "</svg>\n"].join("\n");
}

function bar(x: number, y: number, width: number, series: number): string {
  return `<rect x="${x}" y="${y}" width="${width}" height="${BAR - 2}" fill="${SERIES[series]?.colour}"/>`;
}

function text(x: number, y: number, words: string, more = ""): string {
  return `<text x="${x}" y="${y}" ${more}>${words.replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`)}</text>`;
}
