/** The reference tables of the manual. `UPDATE_DOCS=1` rewrites them. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { flagOf } from "../../src/cloud/provider.js";
import { METRICS } from "../../src/run/metrics/table.js";
import { SETTINGS } from "../../src/run/settings.js";
import { expectInDocs, table } from "../docs.js";

const code = (text?: string) => (text ? `\`${text}\`` : "");
const PAGES = ["README.md", ...readdirSync("docs").flatMap((file) => (file.endsWith(".md") ? `docs/${file}` : []))];

test("docs/settings.md has every setting", () => {
  const rows = SETTINGS.map((each) => [
    code(`--${flagOf(each)}`),
    code(each.variable),
    code(each.default),
    each.description,
  ]);
  expectInDocs("settings.md", "settings", table(["Flag", "Variable", "Default", "Meaning"], rows));
});

test("docs/metrics.md has every metric", () => {
  const rows = Object.entries(METRICS).map(([name, { type, labels, help }]) => [
    code(name),
    type,
    labels.join(", "),
    help,
  ]);
  expectInDocs("metrics.md", "metrics", table(["Name", "Type", "Labels", "Meaning"], rows));
});

test("every link of the manual leads somewhere, and the README leads to every page", () => {
  const targets = new Map<string, string[]>();
  for (const page of PAGES) {
    const links = [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];
    targets.set(
      page,
      links.map(([, path]) => join(dirname(page), path)),
    );
    for (const [link, path, anchor] of links) {
      const file = path ? join(dirname(page), path) : page;
      expect(existsSync(file), `${page}: ${link}`).toBe(true);
      if (!anchor) continue;
      const headings = readFileSync(file, "utf8").match(/(?<=^#+ ).*/gm);
      const anchors = headings.map((text) =>
        text
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
      expect(anchors, `${page}: ${link}`).toContain(anchor);
    }
  }
  expect(targets.get("README.md")).toEqual(expect.arrayContaining(PAGES.slice(1)));
});
