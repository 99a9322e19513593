import { existsSync } from "node:fs";
import { expect, onTestFailed, test } from "vitest";
import { Child } from "../scripts/control-plane/child.js";
import { eventually, missingPrograms } from "./cluster.js";

test.skipIf(missingPrograms && !process.env.CI)(
  "the demo runs the shop, and Ctrl-C stops everything",
  async (context) => {
    const demo = new Child("demo", process.execPath, ["--import", "tsx", "scripts/demo.ts"]);
    context.onTestFinished(() => void demo.stop());
    onTestFailed(() => console.error(demo.tail(60)));
    await eventually(() => !demo.running || demo.output().includes("Ctrl-C"), { timeoutMs: 400_000 });
    expect(demo.output()).toMatch(/ready +i-\w+ +\w+\.\w+ +us-east-1/);
    expect(demo.output()).toMatch(/(\d+) of \1 pods run on \d+ nodes/);
    const [, kubeconfig] = /KUBECONFIG=(.*)/.exec(demo.output());
    expect(existsSync(kubeconfig)).toBe(true);

    expect(await demo.stop("SIGINT")).toBe(0);
    expect(demo.output()).toContain("Stopped everything");
    expect(existsSync(kubeconfig)).toBe(false);
  },
);
