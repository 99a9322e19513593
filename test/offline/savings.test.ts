import { describe, expect, test } from "vitest";
import { dovetail, scratch } from "../command.js";
import { dice } from "../generate/dice.js";
import { seedRange } from "../generate/seeds.js";
import { daemonSet, deployment, onePerNode, pdb } from "../objects.js";
import { CAPACITY_TYPE, CATALOG, INSTANCE_TYPE, node, oneOf, plainPool, running } from "./input.js";

const write = scratch();
let files = 0;
const run = (objects: object[], ...flags: string[]) =>
  dovetail(["savings", "-f", write(`dump-${++files}.json`, objects), "--catalog", CATALOG, ...flags]);
async function savings(objects: object[], ...flags: string[]) {
  const { status, stdout, stderr } = await run(objects, "-o", "json", ...flags);
  expect(status, stderr).toBe(0);
  return { ...JSON.parse(stdout), stderr };
}
const generalPool = (spec = {}) =>
  plainPool("default", spec, { requirements: [oneOf(INSTANCE_TYPE, "gp.small", "gp.medium", "gp.large")] });
const savingOf = (rules, kind: string) => rules.find((rule) => rule.kind === kind)?.savingPerHour;
const NO_POOL = { "karpenter.sh/nodepool": undefined, [CAPACITY_TYPE]: undefined };

describe.concurrent("dovetail savings", () => {
  test.each(seedRange(3))("dump %i gives the same report with its objects in another order", async (seed) => {
    const { pick, several, shuffle } = dice(seed);
    const nodes = several(10, 14, (at) =>
      node(`node-${at}`, pick(["gp.medium", "gp.large"]), {
        "karpenter.sh/nodepool": pick(["default", "twin", undefined]),
        "topology.kubernetes.io/zone": pick(["zone-a", "zone-b"]),
      }),
    );
    const pods = several(6, 8, (app) => {
      const [cpu, rules] = [pick(["100m", "250m", "500m"]), pick([{}, {}, onePerNode(`app${app}`)])];
      const homes = shuffle(nodes).slice(0, pick([1, 3, 6]));
      return homes.map(({ metadata }, at) => running(`app${app}-${at}`, metadata.name, cpu, rules));
    });
    const others = [
      ...[generalPool(), plainPool("twin"), daemonSet("agent", { cpu: "50m" }), daemonSet("logs", { cpu: "50m" })],
      ...[pdb("app0", { maxUnavailable: 0 }), pdb("app1", { maxUnavailable: 1 })],
    ];
    const objects = [...others, ...nodes, ...pods.flat()];
    const [report, shuffled] = [await savings(objects), await savings(shuffle(objects))];
    expect(report.moves).not.toEqual([]);
    expect(JSON.stringify(shuffled, null, 1)).toBe(JSON.stringify(report, null, 1));
  });

  test("it gives today's price, the price after its moves, the bound, and the moves by their saving", async () => {
    const nodes = [
      node("a", "gp.large"),
      node("b", "gp.large"),
      node("empty", "gp.medium"),
      node("own", "gp.small", NO_POOL, { unschedulable: true }),
    ];
    const pods = [running("web-1", "a", 1), running("web-2", "b", "500m", {}, { namespace: "shop" })];
    const { summary, moves, after, costs, notes } = await savings([generalPool(), ...nodes, ...pods]);
    expect(summary).toMatchObject({ currentPricePerHour: 1, pricePerHour: 0.1, savingPerHour: 0.9, complete: true });
    expect(summary.lowerBoundPerHour).toBeGreaterThan(0.07);
    expect(summary.lowerBoundPerHour).toBeLessThanOrEqual(0.1);
    const amounts = moves.map((move) => move.savingPerHour);
    expect(amounts).toEqual(amounts.toSorted((a, b) => b - a));
    expect(moves.flatMap((move) => move.evictions)).toContainEqual({
      pod: "shop/web-2",
      from: "b",
      to: expect.any(String),
    });
    expect(after).toMatchObject([{ instanceType: "gp.small", requested: { cpu: "1500m" } }]);
    // A CPU counts as 8 GiB: (1 + 0.25 / 8) of (7.9 + 32 / 8).
    expect(costs.namespaces[0]).toEqual({
      name: "default",
      pods: 1,
      pricePerHour: expect.closeTo((0.4 * 1.03125) / 11.9, 6),
    });
    expect(costs.workloads.map(({ name }) => name)).toEqual(["ReplicaSet default/web", "ReplicaSet shop/web"]);
    expect(notes.join()).toContain("Nodes of no pool (1), such as own");
  });

  test("it prices spot, Arm, more families and DaemonSets", async () => {
    const agent = running("agent-1", "a", "100m", {}, { ownerReferences: [{ kind: "DaemonSet", name: "agent" }] });
    const objects = [
      generalPool(),
      node("a", "gp.medium"),
      running("web-1", "a", 3),
      agent,
      daemonSet("agent", { cpu: "100m" }),
    ];
    const { moves, rules } = await savings(objects);
    expect(moves).toEqual([]);
    expect(["spot", "arm", "families"].map((kind) => savingOf(rules, kind))).toEqual([0.13, 0.04, 0.03]);
    expect(rules.at(-1)).toMatchObject({ kind: "daemonset", subject: "DaemonSet default/agent" });
  });

  test("it names the PDBs, annotations and affinities that hold money in place", async () => {
    const cordoned = { unschedulable: true };
    const { summary, rules, after } = await savings([
      ...[generalPool(), pdb("db", { maxUnavailable: 0 })],
      ...[node("a", "gp.large", {}, cordoned), running("db-0", "a", 1)],
      node("b", "gp.medium", {}, cordoned),
      running("batch-1", "b", 1, {}, { annotations: { "karpenter.sh/do-not-disrupt": "true" } }),
      ...["c", "d"].flatMap((name) => [
        node(name, "gp.small"),
        running(`web-${name}`, name, "500m", onePerNode("web")),
      ]),
    ]);
    expect(summary.savingPerHour).toBe(0);
    expect(rules).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ kind: "pdb", subject: "PodDisruptionBudget default/db", savingPerHour: 0.4 }),
        expect.objectContaining({ kind: "annotation", subject: "ReplicaSet default/batch", savingPerHour: 0.2 }),
        expect.objectContaining({ kind: "affinity", subject: "ReplicaSet default/web", savingPerHour: 0.1 }),
      ]),
    );
    expect(after.find(({ name }) => name === "a").stays.rule).toBe("pdb");
  });

  test("with no NodePool it infers pools from node groups, says so, and obeys Cluster Autoscaler's annotations", async () => {
    const inGroup = (group: string, more = {}) => ({ ...NO_POOL, "eks.amazonaws.com/nodegroup": group, ...more });
    const { summary, before, after, notes } = await savings([
      ...[node("a", "gp.large", inGroup("apps")), running("web-1", "a", 7)],
      ...[node("b", "gp.large", inGroup("apps")), running("web-2", "b", 3)],
      node("c", "gp.small", inGroup("batch", { "eks.amazonaws.com/capacityType": "SPOT" })),
      running("job-1", "c", "100m", {}, { annotations: { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" } }),
      node("master", "gp.large", { ...NO_POOL, "node-role.kubernetes.io/control-plane": "" }, { unschedulable: true }),
    ]);
    expect(before.map(({ nodePool, pricePerHour }) => [nodePool, pricePerHour])).toEqual([
      ["apps", 0.4],
      ["apps", 0.4],
      ["batch", 0.035],
    ]);
    expect(summary.pricePerHour).toBeLessThanOrEqual(0.635);
    expect(after.find(({ name }) => name === "c").stays.message).toContain("safe-to-evict");
    expect(notes[0]).toMatch(/pools are inferred from them: apps, batch\. Each is assumed/);
  });

  test("a node of unknown type or price is listed, left out of the sums and kept, with a warning", async () => {
    const odd = [
      node("odd", "z9.huge"),
      node("far", "gp.xlarge", { [CAPACITY_TYPE]: "spot" }),
      node("bare", "", { [INSTANCE_TYPE]: undefined }),
    ];
    const { summary, unpricedNodes, after, stderr } = await savings([generalPool(), node("a", "gp.small"), ...odd]);
    expect(summary).toMatchObject({ currentPricePerHour: 0.1, pricePerHour: 0 });
    expect(unpricedNodes).toEqual(["bare", "far", "odd"]);
    expect(after.map(({ name }) => name)).toEqual(unpricedNodes);
    expect(stderr).toMatch(/^warning: Left out of the sums.*bare \(no type\), far \(gp\.xlarge\), odd \(z9\.huge\)/m);
  });

  test("it looks past a wait and a schedule, but not past a pool that forbids consolidation", async () => {
    const idle = [node("a", "gp.large"), running("web-1", "a", 1)];
    // Open for only the first minute of each day.
    const budgets = [{ nodes: "0", schedule: "1 0 * * *", duration: "23h59m" }, { nodes: "100%" }];
    const [later, never] = await Promise.all(
      [{ consolidateAfter: "100h", budgets }, { consolidateAfter: "Never" }].map((disruption) =>
        savings([generalPool({ disruption }), ...idle]),
      ),
    );
    expect([later, never].map(({ summary }) => summary.pricePerHour)).toEqual([0.1, 0.4]);
    expect(savingOf(never.rules, "policy")).toBe(0.3);
  });

  test("a search that is cut short says so", async () => {
    const { summary, stderr } = await savings(
      [generalPool(), node("a", "gp.large"), running("web-1", "a", 1)],
      "--time-limit",
      "1us",
    );
    expect(summary.complete).toBe(false);
    expect(stderr).toContain("warning: The search was stopped");
  });

  test.each(["text", "json", "html"])("-o %s holds no Secret, environment or control character", async (format) => {
    const container = { env: [{ name: "PASSWORD", value: "hunter2" }], args: ["--token=hunter2"] };
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "hunter2" };
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, stringData: { a: "hunter2" } };
    const objects = [
      generalPool(),
      secret,
      node("a\u001b[2J", "gp.large"),
      running("w\u001b-1", "a\u001b[2J", 1, { container }, { annotations }),
    ];
    const { stdout, stderr } = await run(objects, "-o", format);
    expect(stdout).toContain("a\\u001b[2J");
    for (const text of ["hunter2", "PASSWORD", "\u001b"]) expect(stdout + stderr).not.toContain(text);
  });

  test("the bundled cluster is priced from the built-in catalog, which has no spot prices", async () => {
    const { status, stdout, stderr } = await dovetail([
      "savings",
      "-f",
      "examples/cluster.yaml",
      "--effort",
      "fast",
      "--time-limit",
      "2m",
    ]);
    expect([status, stderr]).toEqual([0, ""]);
    expect(stdout).toMatch(/^Saving: .*\n\nToday: \$4\.2280 an hour, \$3,086\.44 a month, for 12 nodes\.\n/);
    expect(stdout).toMatch(/evicts .*allow Arm.*cost by namespace.*cost by workload.*What spot would save is unknown/s);
    expect(stdout).not.toContain("allow spot");
  });

  test("nodes that nothing prices lead to --catalog", async () => {
    const [unknown, foreign] = await Promise.all([
      run([node("a", "z9.huge")]),
      dovetail([
        "savings",
        "-f",
        write("gke.json", node("a", "e2-small", { "topology.kubernetes.io/region": "us-central1" })),
      ]),
    ]);
    expect(unknown.stdout).toMatch(/^No node has a known price; --catalog/);
    expect([foreign.status, foreign.stderr]).toEqual([
      2,
      expect.stringMatching(/Nodes' region "us-central1" .*--catalog/),
    ]);
  });

  test("manifests with no Node are sent to plan", async () => {
    const { status, stderr } = await run([deployment("web", 1, { cpu: 1 })]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("the input has no Node")]);
  });
});
