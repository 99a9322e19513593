import { Command, CommanderError } from "commander";
import { optimiseOnlyHotCode } from "../host/compiler.js";
import { limitYoungGeneration } from "../host/heap.js";
import { isOutage } from "../kube/api.js";
import { KubeconfigError } from "../kube/http/config-error.js";
import { InputError, messageOf } from "../model/errors.js";
import { printable } from "../report/terminal.js";
import { ABOUT } from "./about.js";
import { OutputError, watchOutput } from "./standard-output.js";

type Load = () => Promise<{ configure(command: Command, args: readonly string[]): void | Promise<void> }>;

/** V8 is set up before the import, since loading the code is enough to make the heap grow. */
function asController(load: Load): Load {
  return () => {
    limitYoungGeneration();
    optimiseOnlyHotCode();
    return load();
  };
}

/** A command's file is imported only when it is called, so that each starts fast. */
const COMMANDS: readonly [name: string, summary: string, load: Load][] = [
  ["plan", "find the cheapest nodes for some manifests", () => import("./commands/plan.js")],
  ["savings", "show what a running cluster would save, and change nothing", () => import("./commands/savings.js")],
  ["explain", "say why a pod is pending, or why a node stays", () => import("./commands/explain.js")],
  ["status", "show the pools, pending pods and moves of a running cluster", () => import("./commands/status.js")],
  ["history", "list the launches, removals and evictions on record", () => import("./commands/history.js")],
  ["pause", "stop consolidation and drift replacement, with a reason", () => import("./commands/pause.js")],
  ["resume", "end a pause", () => import("./commands/resume.js")],
  ["diff", "show what edited manifests would do to a running cluster", () => import("./commands/diff.js")],
  ["costs", "split the price of the nodes by namespace, workload or label", () => import("./commands/costs.js")],
  ["instance-types", "list the instance types that a NodeClass can use", () => import("./commands/instance-types.js")],
  [
    "save-catalog",
    "print a cloud's live instance types and prices, for --catalog",
    () => import("./commands/save-catalog.js"),
  ],
  [
    "save-commitments",
    "print an account's reservations and savings plans, for --commitments",
    () => import("./commands/save-commitments.js"),
  ],
  ["simulate", "replay a changing workload against your NodePools", () => import("./commands/simulate.js")],
  [
    "run",
    "run the controller, which launches and removes a cluster's nodes",
    asController(() => import("./commands/run.js")),
  ],
  [
    "doctor",
    "check that the controller can run, and which nodes it would replace",
    () => import("./commands/doctor.js"),
  ],
  ["hand-over", "move one NodePool from a running Karpenter to Dovetail", () => import("./commands/hand-over.js")],
  ["hand-back", "return one NodePool to Karpenter, or the whole cluster", () => import("./commands/hand-back.js")],
  [
    "cluster-autoscaler",
    "run it on Auto Scaling groups, with Cluster Autoscaler's flags",
    asController(() => import("./commands/cluster-autoscaler.js")),
  ],
  ["save-groups", "print an account's Auto Scaling groups, for --groups", () => import("./commands/save-groups.js")],
  [
    "group-nodepools",
    "print the NodePools and EC2NodeClasses equal to some groups",
    () => import("./commands/group-nodepools.js"),
  ],
  ["crds", "print the CustomResourceDefinitions that a cluster needs", () => import("./commands/crds.js")],
  [
    "sim-cloud",
    "serve a simulated cloud, whose instances join a test cluster",
    () => import("./commands/sim-cloud.js"),
  ],
];

const EXAMPLES = `
Examples:
  dovetail plan -f manifests/           the cheapest nodes for these workloads
  helm template . | dovetail plan -f -  the same for a chart
  dovetail savings                      what the current cluster would save
  dovetail help plan                    a command's options`;

const WRONG_CALL = 2;
/** EX_SOFTWARE. Node's own status for a crash, 1, would read as a plan that leaves pods out. */
const FAILURE = 70;
/** EX_UNAVAILABLE: the API server is down, and the same call may work later. */
const UNAVAILABLE = 69;
/** EX_IOERR. */
const OUTPUT_LOST = 74;

/** A container with `args` and no `command` gives Cluster Autoscaler's flags to the image's entry point. */
const AUTOSCALER_FLAG = /^--(cloud-provider|nodes|node-group-auto-discovery)(=|$)/;

async function main(given: readonly string[]): Promise<void> {
  const isAutoscaler = given[0]?.startsWith("-") && given.some((arg) => AUTOSCALER_FLAG.test(arg));
  const args = isAutoscaler ? ["cluster-autoscaler", ...given] : given;
  const { version, description } = ABOUT;
  const program = new Command("dovetail").description(description).version(version);
  program.exitOverride().enablePositionalOptions().addHelpText("after", EXAMPLES);
  const called = args[0] === "help" ? args[1] : args[0];
  for (const [name, summary, load] of COMMANDS) {
    const command = program.command(name).description(summary);
    if (name === called) await (await load()).configure(command, args);
  }
  await program.parseAsync(args, { from: "user" });
}

function report(error: unknown): number {
  // Commander has already printed its help or its complaint.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_CALL;
  const status = statusOf(error);
  const text = status === FAILURE && error instanceof Error ? String(error.stack) : messageOf(error);
  process.stderr.write(`error: ${text.split("\n").map(printable).join("\n")}\n`);
  return status;
}

function statusOf(error: unknown): number {
  if (error instanceof InputError || error instanceof KubeconfigError) return WRONG_CALL;
  if (error instanceof OutputError) return OUTPUT_LOST;
  return isOutage(error) ? UNAVAILABLE : FAILURE;
}

watchOutput((error) => process.exit(error && report(error)));

main(process.argv.slice(2)).catch((error) => {
  process.exitCode = report(error);
});
