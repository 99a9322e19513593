/** Holds a generated part of a docs page to the code. `UPDATE_DOCS=1` rewrites the part instead. */
import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import type { Setting } from "../src/cloud/provider.js";

/** A Markdown table. */
export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(head), line(head.map(() => "---")), ...rows.map(line)].join("\n");
}

/** The part lies between `<!-- NAME -->` and `<!-- /NAME -->` in `docs/PAGE`. */
export function expectInDocs(page: string, name: string, text: string): void {
  const file = new URL(`../docs/${page}`, import.meta.url);
  const [open, close] = [`<!-- ${name} -->\n`, `<!-- /${name} -->`];
  const content = readFileSync(file, "utf8");
  const [start, end] = [content.indexOf(open), content.indexOf(close)];
  expect(start >= 0 && end > start, `docs/${page} has the marks of "${name}"`).toBe(true);
  const wanted = `${content.slice(0, start)}${open}${text}\n${content.slice(end)}`;
  if (process.env.UPDATE_DOCS) writeFileSync(file, wanted);
  else expect(unpadded(content), `docs/${page} is out of date: run the test with UPDATE_DOCS=1`).toBe(unpadded(wanted));
}

/** The formatter lines a table's columns up. */
function unpadded(markdown: string): string {
  return markdown.replace(/^\|.*/gm, (row) => row.replace(/ +/g, " ").replace(/\| -{3,}(?= )/g, "| ---"));
}

/** Holds a cloud's page to its table of settings. */
export function expectSettingsInDocs(page: string, settings: readonly Setting[]): void {
  const rows = settings.map((each) => [
    `\`${each.variable}\`${each.flag ? ` (\`--${each.flag}\`)` : ""}`,
    each.default ? `\`${each.default}\`` : "",
    each.description,
  ]);
  expectInDocs(page, "settings", table(["Variable", "Default", "Meaning"], rows));
}
