import type { Command } from "commander";
import { handOverProblem, isHandedOver } from "../../api/pool/hand-over.js";
import { settle } from "../../decide/disruption/settle.js";
import { karpenterPoolFor, sharedPodBlockers } from "../../decide/karpenter-pools.js";
import { afterAllWaits, assumptionsOf } from "../../decide/savings/assumptions.js";
import { workloadOf } from "../../decide/savings/usage.js";
import { systemClock as clock } from "../../host/clock.js";
import type { KubeApi } from "../../kube/api.js";
import { InputError } from "../../model/errors.js";
import { nodesOf } from "../../model/move.js";
import { belongsToNode } from "../../model/pod.js";
import { storedPools } from "../../preview/holds.js";
import { describePrice } from "../../report/money.js";
import { counted, listed } from "../../report/terminal.js";
import { dovetailRole, getPool, handOver } from "../../run/hand-over.js";
import { loadSolver } from "../../solve/solve.js";
import { confirm } from "../confirm.js";
import { say, withStatus } from "../console.js";
import { acceptCloudSettings, addMarketOptions } from "../input-options.js";
import { addSearchOptions, type Survey, survey } from "../survey.js";
import { addClusterOptions, type ClusterFlags, withCluster } from "../with-cluster.js";

const EXAMPLES = `
Dovetail must be running with --beside-karpenter. \`dovetail hand-back POOL\` undoes it.

Examples:
  dovetail hand-over batch --dry-run   say what would happen to its nodes
  dovetail hand-over batch             say so, ask, and hand it over`;

interface HandOverFlags extends ClusterFlags {
  readonly dryRun?: boolean;
  readonly yes?: boolean;
}

export async function configure(command: Command, args: readonly string[]): Promise<void> {
  addClusterOptions(command.argument("<pool>", "the NodePool"))
    .option("--dry-run", "say what would happen, and change nothing")
    .option("--yes", "go on without asking");
  addSearchOptions(addMarketOptions(command)).addHelpText("after", EXAMPLES);
  await acceptCloudSettings(command, args);
  command.action((name: string, { kubeconfig, context }: HandOverFlags) =>
    withCluster({ kubeconfig, context }, ({ api }) => run(command, api, name)),
  );
}

async function run(command: Command, kube: KubeApi, name: string): Promise<void> {
  const { dryRun, yes } = command.opts<HandOverFlags>();
  const problem = handOverProblem(await getPool(kube, name));
  if (problem) throw new InputError(`NodePool ${name}: ${problem}`);
  for (const line of await withStatus("Reading the cluster", async () => outlookOf(await survey(command), name)))
    say(line);
  if (dryRun) return;
  if ((await dovetailRole({ kube, clock })) !== "beside")
    throw new InputError("no Dovetail is leading with --beside-karpenter, so nobody would serve the pool");
  if (!yes && !(await confirm(`Hand NodePool ${name} over?`))) throw new InputError("nothing was changed");
  if (await withStatus("Waiting for Karpenter to finish", () => handOver({ kube, clock }, name)))
    return say(`Dovetail serves NodePool ${name}.`);
  say(`NodePool ${name} is handed over, but not served yet. Its condition BesideKarpenter says why.`);
  process.exitCode = 1;
}

/** What the handover does to the pool's nodes, and what Dovetail will then do. */
async function outlookOf({ input: read, inventory, hooks, pricing, holds }: Survey, name: string): Promise<string[]> {
  const { input } = afterAllWaits(assumptionsOf(read));
  const { snapshot } = input;
  const served = [name, ...storedPools(inventory).flatMap((pool) => (isHandedOver(pool) ? pool.metadata.name : []))];
  const karpenterPools = snapshot.pools.filter((pool) => !served.includes(pool.name));
  const pools = snapshot.pools.filter((pool) => served.includes(pool.name));
  const nodes = new Set(snapshot.nodes.flatMap((node) => (node.pool === name ? node.name : [])));
  const shared = snapshot.pods.filter(
    (pod) => nodes.has(pod.nodeName ?? "") && !belongsToNode(pod) && karpenterPoolFor(karpenterPools, pod),
  );
  const externalBlockers = [...(input.externalBlockers ?? []), ...sharedPodBlockers(snapshot, karpenterPools)];
  const moves = settle(await loadSolver(), { ...input, snapshot: { ...snapshot, pools }, externalBlockers }, hooks)
    .rounds.flat()
    .filter((move) => nodesOf(move).some((node) => nodes.has(node)));
  const removed = moves.flatMap(nodesOf).filter((node) => nodes.has(node));
  const saving = describePrice(
    moves.reduce((sum, { savingPerHour }) => sum + savingPerHour, 0),
    pricing.currency,
  );
  const evictions = moves.reduce((sum, move) => sum + move.evictions, 0);
  const rivals = new Set(shared.flatMap((pod) => karpenterPoolFor(karpenterPools, pod) ?? []));
  return [
    `NodePool ${name} has ${counted(nodes.size, "node")}. The handover replaces none, and evicts no pod.`,
    "Karpenter will stop buying and disrupting its nodes, and will still launch, drain, expire and repair them.",
    removed.length === 0
      ? "Dovetail sees no move to make in it now."
      : `Within the pool's budgets, Dovetail will then remove or replace ${counted(removed.length, "node")} (${listed(removed)}), with ${counted(evictions, "eviction")}, to save ${saving}.`,
    removed.length > 0 &&
      (holds.pause ? `For now ${holds.pause.message}.` : "To put that off, run `dovetail pause` first."),
    shared.length > 0 &&
      `Karpenter's pools (${listed([...rivals])}) could also serve ${counted(shared.length, "pod")} of it (${listed([...new Set(shared.map(workloadOf))])}). ` +
        "Karpenter will buy for such pods, and Dovetail will keep the nodes that they run on. Hand those pools over too, or have the pods select this one.",
  ].filter((line) => typeof line === "string");
}
