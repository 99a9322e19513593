import { beforeAll, expect, test } from "vitest";
import { dovetail, scratch } from "../../../test/command.js";
import { CLUSTER, ZONES } from "../../../test/fakes/aws/account.js";
import { FakeAws } from "../../../test/fakes/aws/aws.js";
import { KINDS } from "../../../test/fakes/aws/group-launches.js";
import { environmentFor, listen } from "../../../test/fakes/aws/transport.js";
import { deployment } from "../../../test/objects.js";
import { systemClock } from "../../host/clock.js";

const write = scratch();
const TAINT = { key: "dedicated", value: "batch", effect: "NoSchedule" };
const teams = KINDS.map((kind, index) => [kind, `team-${index}`]);
const items = teams.map(([, team]) =>
  deployment(team, 2, { cpu: "1500m" }, { nodeSelector: { team }, tolerations: [TAINT] }),
);
const workloads = write("workloads.json", { apiVersion: "v1", kind: "List", items });
let saved: string;

async function plan(...args) {
  const { status, stdout, stderr } = await dovetail(["plan", "-f", workloads, ...args, "-o", "json"]);
  const { nodes } = JSON.parse(stdout || "{}");
  return { status, stderr, nodes };
}

beforeAll(async () => {
  const aws = new FakeAws(systemClock);
  for (const [kind, team] of teams)
    aws.groups.add(kind, { kind, labels: { team }, taints: [TAINT], zones: [ZONES[1]], maxPods: 58 });
  const { url, close } = await listen(aws);
  ({ stdout: saved } = await dovetail(["save-groups", "--cluster-name", CLUSTER], { env: environmentFor(url) }));
  await close();
});

test("plan --groups takes what save-groups printed, which holds no user data", async () => {
  const { status, nodes } = await plan("--groups", write("groups.json", saved));
  expect([status, nodes.map(({ nodePool }) => nodePool).sort()]).toEqual([0, [...KINDS, ...KINDS].sort()]);
  for (const node of nodes)
    expect(node).toMatchObject({
      instanceType: "m5.large",
      zone: ZONES[1],
      taints: [TAINT],
      allocatable: { pods: "58" },
    });
  expect(
    saved
      .match(/(?<="UserData": ")[^"]+/g)
      .map(atob)
      .join(),
  ).not.toContain("secret");
});

test("the NodePools of group-nodepools give the same nodes as the groups", async () => {
  const { stdout } = await dovetail(["group-nodepools", "--groups", "-"], { input: saved });
  const essence = ({ nodes }) =>
    nodes
      .map(({ instanceType, zone, taints, allocatable, labels }) =>
        JSON.stringify([labels.team, instanceType, zone, taints, allocatable]),
      )
      .sort();
  const [byPools, byGroups] = await Promise.all([
    plan("-f", write("pools.yaml", stdout)),
    plan("--groups", write("groups.json", saved)),
  ]);
  expect(essence(byPools)).toEqual(essence(byGroups));
});

test("plan takes an expander, and balances groups that are alike", async () => {
  const web = write("web.json", deployment("web", 7, { cpu: "1500m" }, { tolerations: [TAINT] }));
  const groups = write("alike.json", saved.replace(/team-\d/g, "team"));
  const flags = ["--groups", groups, "--expander=least-waste", "--balance-similar-node-groups", "-o", "json"];
  const { nodes } = JSON.parse((await dovetail(["plan", "-f", web, ...flags])).stdout);
  expect(nodes.map(({ nodePool }) => nodePool).sort()).toEqual(KINDS.toSorted());
});

test("with the groups alone, those whose type the reply doesn't give are skipped with a warning", async () => {
  const { AutoScalingGroups } = JSON.parse(saved);
  const { status, nodes, stderr } = await plan(
    "--groups",
    write("bare.json", { AutoScalingGroups: [...AutoScalingGroups, { MinSize: "x" }] }),
  );
  expect([status, [...new Set(nodes.map(({ nodePool }) => nodePool))]]).toEqual([1, ["mixed"]]);
  expect(stderr).toContain("Skipped the group $Latest: the file lacks its launch template");
  expect(stderr).toContain("skipped AutoScalingGroups[7]: AutoScalingGroupName");
  const wrong = await plan("--groups", write("wrong.json", { Reservations: [] }));
  expect([wrong.status, wrong.stderr]).toEqual([
    2,
    expect.stringContaining("wrong.json: has no list AutoScalingGroups"),
  ]);
});
