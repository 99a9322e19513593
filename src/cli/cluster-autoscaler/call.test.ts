import { expect, test } from "vitest";
import { dovetail } from "../../../test/command.js";
import { expectInDocs, table } from "../../../test/docs.js";
import { callOf } from "./call.js";
import { REFUSED, SUPPORTED, WITHOUT_EFFECT } from "./flags.js";

const read = (line: string, env = {}) => callOf(line.split(" "), env, false);

test("flags are read as Go reads them", () => {
  const { settings, address, warnings } = read(
    "--expander priority,least-waste -v=5 --leader_elect=false --max-nodes-total=9 --max-nodes-total 7 " +
      "--balance-similar-node-groups false --address=127.0.0.1:9000 --kube-client-qps=2.5 --dry-run",
  );
  expect(settings).toMatchObject({
    plan: { groupChoice: { expanders: ["priority", "least-waste"], balance: { memoryRatio: 0.015 } } },
    ...{
      logLevel: "debug",
      disableLeaderElection: true,
      limits: { nodes: 7 },
      kubeClientQps: 3,
      dryRun: true,
      priorityCutoff: -10,
    },
  });
  expect([address, warnings]).toEqual([
    { host: "127.0.0.1", port: 9000 },
    [expect.stringContaining('"false" has no effect')],
  ]);
});

test("a flag that has no effect gives one warning, and Kubernetes' gates and a Service's variables do no harm", () => {
  const { warnings, settings } = read(
    "--logtostderr --logtostderr=true --feature-gates=AllAlpha=true --cloud-config=",
    {
      METRICS_PORT: "tcp://10.0.0.1:80",
    },
  );
  expect([warnings.map((words) => words.split(":")[0]), settings.metricsPort]).toEqual([
    ["--logtostderr has no effect", "--feature-gates has no effect"],
    0,
  ]);
});

test.each([
  ["--scale-down-unneded-time=1m", "unknown flag --scale-down-unneded-time"],
  ["--scan-interval=10", '--scan-interval is "10"; it must be a duration'],
  ["--max-inactivity=soon", '--max-inactivity is "soon"'],
  ["--expander=grpc", '--expander is "grpc"; it must be a list of least-waste'],
  ["--cloud-provider=gce", '--cloud-provider is "gce"'],
  ["--nodes=5:1:web", '--nodes is "5:1:web"'],
  ["--node-group-auto-discovery=asg:tag=", "--node-group-auto-discovery is"],
  ["--cores-total=9:1", "--cores-total is"],
  ["--cloud-config=/etc/aws.conf", "--cloud-config is not supported"],
  ["--namespace", "--namespace needs a value"],
])("%s stops the start", (line, words) => {
  expect(() => read(line)).toThrow(words);
});

test("dovetail run takes groups beside its NodePools, and the entry point takes bare flags", async () => {
  const both = callOf(
    "--cloud aws --cluster-name prod --nodes=0:1:a --feature-gates NodeRepair=true".split(" "),
    {},
    true,
  );
  expect(both).toMatchObject({
    warnings: [],
    cloudSettings: { CLUSTER_NAME: "prod" },
    settings: { metricsPort: 8080, featureGates: { NodeRepair: true } },
  });
  const outcomes = await Promise.all([
    dovetail(["run", "--cloud", "sim", "--nodes=0:1:a"]),
    dovetail(["--v=4", "--cloud-provider=aws", "--nope"]),
  ]);
  expect(outcomes).toMatchObject([
    { status: 2, stderr: expect.stringContaining("need --cloud aws") },
    { status: 2, stderr: expect.stringContaining("unknown flag --nope") },
  ]);
});

test("the docs list every flag, once", () => {
  const names = [...SUPPORTED, ...WITHOUT_EFFECT, ...REFUSED].map(({ name }) => name);
  expect(names).toEqual([...new Set(names)]);
  const code = (text) => (text ? `\`${text}\`` : "");
  const supported = SUPPORTED.map((each) => [
    code(`--${each.name}`),
    each.default === undefined ? "repeatable" : code(each.default),
    each.description,
  ]);
  const byReason = (flags) =>
    [...new Set(flags.map(({ description }) => description))].map((why) => [
      flags.flatMap(({ name, description }) => (description === why ? code(`--${name}`) : [])).join(", "),
      why,
    ]);
  expectInDocs("cluster-autoscaler-flags.md", "supported", table(["Flag", "Default", "Meaning"], supported));
  expectInDocs("cluster-autoscaler-flags.md", "without effect", table(["Flags", "Why"], byReason(WITHOUT_EFFECT)));
  expectInDocs("cluster-autoscaler-flags.md", "refused", table(["Flag", "Why"], byReason(REFUSED)));
});
