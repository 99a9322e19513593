import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect } from "vitest";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const MISSING = `PATH has none of ${NAMES.join(", ")}, and CHROMIUM names no other browser`;

const executablePath =
  process.env.CHROMIUM ||
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)))
    .find((path) => existsSync(path));

type Open = (file: string, options?: BrowserContextOptions) => Promise<Page>;

/**
 * A block of tests that share one headless Chromium. Without one they are skipped with the reason; in CI they fail.
 * A test also fails if its page logs an error, opens a dialog or asks for any file but itself.
 */
export function describeBrowser(title: string, body: (open: Open) => void): void {
  const skips = !executablePath && !process.env.CI;
  if (skips) process.stderr.write(`Skipping "${title}": ${MISSING}\n`);
  describe.skipIf(skips)(title, () => {
    let browser: Browser;
    const faults: string[] = [];
    beforeAll(async () => {
      if (!executablePath) throw new Error(MISSING);
      browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
    });
    afterAll(() => browser?.close());
    afterEach(async () => {
      await Promise.all(browser.contexts().map((context) => context.close()));
      expect(faults.splice(0)).toEqual([]);
    });
    body(async (file, options) => {
      const url = pathToFileURL(file).href;
      const page = await browser.newPage({ offline: true, ...options });
      page.setDefaultTimeout(100_000);
      page.on("request", (request) => request.url() === url || faults.push(`request for ${request.url()}`));
      page.on("console", (message) => faults.push(message.text()));
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("dialog", (dialog) => faults.push("a dialog") && dialog.dismiss());
      await page.goto(url);
      return page;
    });
  });
}
