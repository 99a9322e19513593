import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { plan as planObjects } from "../../src/index.js";
import { dovetail, scratch } from "../command.js";
import { deployment, pod } from "../objects.js";
import { ARCH, CATALOG, catalog, node, oneOf, plainPool, running } from "./input.js";

const write = scratch();
let files = 0;
const plan = (objects: object[], ...flags: string[]) =>
  dovetail(["plan", "-f", write(`input-${++files}.json`, objects), "--catalog", CATALOG, ...flags]);
const web = deployment("web", 2, { cpu: "1500m", memory: "6Gi" });

describe.concurrent("dovetail plan", () => {
  test("the bundled example is planned on the built-in prices, as the README shows", async () => {
    const { status, stdout, stderr } = await dovetail(["plan", "-f", "examples/shop"]);
    expect([status, stderr]).toEqual([0, ""]);
    expect(stdout).toMatch(
      /^Plan: 40 pods on \d+ new nodes\.\n\nPOOL +TYPE +CAPACITY +NODES +PODS +AN HOUR +A MONTH\n/,
    );
    expect(stdout).toMatch(
      /\nPrice: \$\d\.\d{4} an hour, \$[\d,.]+ a month\.\nBill: .*\nBound: the optimum, .*\nOf all plans: within .*\nPrices are in USD, for us-east-1, as of/,
    );
    expect(readFileSync("README.md", "utf8")).toContain(stdout.split("Prices are in")[0]);
  });

  test("its JSON has each pending pod once, and is what the package's function gives", async () => {
    const objects = [
      plainPool(),
      node("old", "gp.small"),
      running("db-0", "old", 1),
      web,
      pod("tiny", { cpu: "500m" }),
      pod("big", { cpu: 900 }),
    ];
    const input = JSON.stringify(objects);
    const { status, stdout } = await dovetail(["plan", "-f", "-", "--catalog", CATALOG, "-o", "json"], { input });
    const output = JSON.parse(stdout);
    expect(status).toBe(1);
    expect(output.existingNodes).toEqual([{ name: "old", pods: ["default/tiny"] }]);
    expect(output.unschedulable).toEqual([{ pod: "default/big", reason: expect.stringMatching(/900 CPUs.*15\.9/) }]);
    expect(output.nodes.flatMap(({ pods }) => pods).sort()).toEqual(["default/web-0", "default/web-1"]);
    expect(output.nodes[0]).toMatchObject({
      ...{ name: "default-1", nodePool: "default", capacityType: "on-demand", taints: [] },
      labels: { [ARCH]: "amd64", "karpenter.sh/nodepool": "default", "kubernetes.io/hostname": "default-1" },
      allocatable: { cpu: expect.stringMatching(/^\d900m$/) },
      alternatives: expect.arrayContaining(["gp.large"]),
    });
    expect(output.summary).toMatchObject({ pods: 4, pricePerHour: 0.2, currency: "USD" });
    const same = await planObjects({ objects, catalog });
    expect(same).toEqual({ ...output, summary: { ...output.summary, solveMs: expect.any(Number) } });
  });

  test("it says what it assumed or left out, on standard error beside JSON", async () => {
    const cron = { apiVersion: "batch/v1", kind: "CronJob", metadata: { name: "nightly" }, spec: { jobTemplate: {} } };
    const { status, stdout, stderr } = await plan([web, cron, running("lost-0", "gone", 1)], "-o", "json");
    expect(status).toBe(0);
    expect(stderr).toBe(
      JSON.parse(stdout)
        .notes.map((note) => `note: ${note}\n`)
        .join(""),
    );
    for (const words of ["no NodePool", "each CronJob", "default/lost-0 on gone"]) expect(stderr).toContain(words);
  });

  test("a pod whose ResourceClaim is missing has no place, and the text names each pod's reason", async () => {
    const claiming = pod("trainer", { cpu: 1 }, { resourceClaims: [{ name: "gpu", resourceClaimName: "gpu" }] });
    const { status, stdout } = await plan([plainPool(), claiming]);
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /^Plan: 1 pod with no place\.\n\nNo place:\n {2}default\/trainer\n {4}its ResourceClaim default\/gpu is missing/,
    );
  });

  test("names can't drive a terminal", async () => {
    const { stdout } = await plan([plainPool(), pod("a\u001b[2J\u202e\nb", { cpu: 900 })]);
    expect(stdout).toContain("default/a\\u001b[2J\\u202e\\u000ab");
    expect(stdout).not.toContain("\u001b");
  });

  test("only a terminal gets colour, and not under NO_COLOR", async () => {
    const terminal = { NODE_OPTIONS: "--import=data:text/javascript,process.stdout.isTTY=true" };
    const args = ["plan", "-f", write("pool.json", plainPool()), "--catalog", CATALOG];
    const runs = await Promise.all(
      [terminal, { ...terminal, NO_COLOR: "1" }, {}].map((env) => dovetail(args, { env })),
    );
    expect(runs.map(({ stdout }) => stdout.includes("\u001b[1m"))).toEqual([true, false, false]);
  });

  test("the controller's settings shape it as flags, but not from the environment", async () => {
    const args = ["plan", "-f", write("web.json", [plainPool(), web]), "--catalog", CATALOG];
    const [limited, free] = await Promise.all([
      dovetail([...args, "--limits", "cpu=2"]),
      dovetail(args, { env: { LIMITS: "cpu=2" } }),
    ]);
    expect([limited.status, free.status]).toEqual([1, 0]);
  });

  test.each([
    [
      "broken YAML",
      ["-f", write("broken.yaml", "kind: Pod\nspec: [a\n")],
      /broken\.yaml: line 3, column 1: not valid YAML/,
    ],
    ["a missing file", ["-f", "nowhere.yaml"], /nowhere\.yaml: can't be read: no such file/],
    ["an empty input", ["-f", "-"], /standard input: holds no Kubernetes object/],
    ["no input", [], /name the manifests to plan with -f/],
    [
      "a bad quantity",
      ["-f", write("quantity.json", deployment("web", 1, { memory: "750MB" }))],
      /quantity\.json: Deployment default\/web: spec\.template\.spec\.containers\[0\]\.resources\.requests\.memory: .*750MB/,
    ],
    [
      "a bad operator",
      [
        "-f",
        write("operator.json", plainPool("cheap", {}, { requirements: [{ key: "a", operator: "Is" }] })),
        "--catalog",
        CATALOG,
      ],
      /operator\.json: NodePool cheap: spec\.template\.spec\.requirements\[2\]\.operator: .*"Is"/,
    ],
    [
      "an impossible NodePool",
      [
        "-f",
        write("never.json", plainPool("never", {}, { requirements: [oneOf(ARCH, "arm64")] })),
        "--catalog",
        CATALOG,
      ],
      /never\.json: NodePool never: spec\.template\.spec\.requirements.*kubernetes\.io\/arch/,
    ],
    [
      "a bad catalog",
      ["-f", "examples/shop", "--catalog", write("types.json", [{ name: "a" }])],
      /types\.json: instance type a: resources/,
    ],
    ["an unknown region", ["-f", "examples/shop", "--region", "mars-1"], /mars-1/],
    ["a bad effort", ["-f", "examples/shop", "--effort", "max"], /--effort.*fast, normal, thorough/],
    ["an unknown flag", ["-f", "examples/shop", "--regoin", "x"], /unknown option '--regoin'/],
    ["a missing kubeconfig", ["--kubeconfig", "nowhere"], /nowhere/],
  ])("%s gets status 2 and a message, with no stack trace", async (_, args, message) => {
    const { status, stdout, stderr } = await dovetail(["plan", ...args]);
    expect(stderr).toMatch(message);
    expect(stderr).toMatch(/^error: (?!.*\n +at )/s);
    expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  });
});

test("the package's function rejects bad input with an InputError", async () => {
  for (const input of [{ objects: ["text"] }, { objects: [web], effort: "max" }, { objects: [web], cloud: "moon" }])
    await expect(planObjects(input)).rejects.toMatchObject({ name: "InputError" });
});

test("the package exports only that function", async () => {
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(Object.keys(await import(resolve(exports["."].default)))).toEqual(["plan"]);
});

test("every command's help has an example", async () => {
  const { stdout } = await dovetail(["--help"]);
  const names = [...stdout.matchAll(/^ {2}([a-z][a-z-]+) {2,}/gm)].map(([, name]) => name);
  expect(names).toEqual(expect.arrayContaining(["plan", "savings", "run"]));
  for (const name of names)
    expect((await dovetail([name, "--help"])).stdout).toMatch(RegExp(`\nExamples?:\n[^]*dovetail ${name} `));
});
