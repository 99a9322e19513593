import type { Command } from "commander";
import { isMarked } from "../../api/pool/hand-over.js";
import { systemClock as clock } from "../../host/clock.js";
import type { KubeApi } from "../../kube/api.js";
import { keyOf } from "../../kube/key.js";
import { NODE } from "../../kube/kinds.js";
import { listAll } from "../../kube/list.js";
import { MOVE_ANNOTATION } from "../../model/annotations.js";
import { InputError, messageOf } from "../../model/errors.js";
import { NODE_POOL } from "../../model/labels.js";
import { counted } from "../../report/terminal.js";
import { leftovers, protectedInstances } from "../../run/hand-back.js";
import { dovetailRole, getPool, handPoolBack, retrying } from "../../run/hand-over.js";
import { leaders } from "../../run/leases.js";
import { confirm } from "../confirm.js";
import { say } from "../console.js";
import { readOnlyConnection } from "../read-only-connection.js";
import { addClusterOptions, type ClusterFlags, withCluster } from "../with-cluster.js";

const EXAMPLES = `
With a pool, it undoes \`dovetail hand-over\` while both controllers run. With none it hands back the whole cluster, and
Dovetail must be stopped first. It deletes no node, claim or CRD, and may be run again.

Examples:
  dovetail hand-back batch       say what will happen to the pool's nodes, ask, and hand it back
  dovetail hand-back --dry-run   list what it would remove from the cluster
  dovetail hand-back             remove it`;

interface HandBackFlags extends ClusterFlags {
  readonly dryRun?: boolean;
  readonly yes?: boolean;
}

export function configure(command: Command): void {
  addClusterOptions(command.argument("[pool]", "A NodePool that was handed over"))
    .option("--dry-run", "List what would be removed, and change nothing")
    .option("--yes", "Hand the pool back without asking")
    .addHelpText("after", EXAMPLES)
    .action((pool: string | undefined, { dryRun, yes, ...selection }: HandBackFlags) =>
      withCluster(selection, ({ api }) => {
        if (pool !== undefined) return returnPool(api, pool, { dryRun, yes });
        return dryRun ? list(api) : remove(api);
      }),
    );
}

async function returnPool(kube: KubeApi, name: string, { dryRun, yes }: HandBackFlags): Promise<void> {
  if (!isMarked(await getPool(kube, name))) return say(`NodePool ${name} is not handed over.`);
  const nodes = await listAll(kube, NODE, { labelSelector: `${NODE_POOL}=${name}` });
  const moving = nodes.filter(({ metadata }) => metadata.annotations?.[MOVE_ANNOTATION] && !metadata.deletionTimestamp);
  const isAlone = (await dovetailRole({ kube, clock })) === "alone";
  say(`NodePool ${name} has ${counted(nodes.length, "node")}. Handing it back replaces none, and evicts no pod.`);
  if (isAlone)
    say("Dovetail has taken Karpenter's place and goes on serving it, so this only removes the handover's marks.");
  else {
    if (moving.length > 0)
      say(`The moves of ${counted(moving.length, "node")} that have not begun to drain are called off.`);
    say("Karpenter will buy for it again, and consolidate it within its budgets.");
  }
  if (dryRun) return;
  if (!yes && !(await confirm(`Hand NodePool ${name} back?`))) throw new InputError("nothing was changed");
  await handPoolBack({ kube, clock }, name);
  say(isAlone ? "The marks are removed." : `NodePool ${name} is Karpenter's again.`);
}

async function list(api: KubeApi): Promise<void> {
  const found = await leftovers(api);
  for (const { object, what } of found) say(`${object}: would remove ${what}`);
  const guarded = await protectedInstances(api);
  for (const { providerId } of guarded) say(`${providerId}: would remove its protection from scale-in`);
  if (found.length + guarded.length === 0) say("Nothing of Dovetail's is on this cluster.");
}

async function remove(api: KubeApi): Promise<void> {
  const own = (await leaders(api, Date.now())).find(({ by }) => by === "Dovetail");
  if (own) throw new Error(`Dovetail is running (${own.holder} holds the Lease ${keyOf(own.lease)}); stop it first`);
  await retrying(async () => {
    for (const leftover of await leftovers(api)) {
      await leftover.remove();
      say(`${leftover.object}: removed ${leftover.what}`);
    }
    await liftProtection(api);
  });
  say("The cluster is handed back.");
}

/** It uses the caller's AWS credentials, and only if an instance needs it. */
async function liftProtection(api: KubeApi): Promise<void> {
  const guarded = await protectedInstances(api);
  if (guarded.length === 0) return;
  const ids = guarded.map(({ providerId }) => providerId);
  const { unprotect } = await import("../../cloud/aws-groups/connect.js");
  await unprotect({ ...readOnlyConnection({}), readOnly: false }, ids).catch((error) => {
    throw new Error(`${ids.join(", ")} must still be freed from scale-in protection: ${messageOf(error)}`);
  });
  for (const { providerId, unmark } of guarded) {
    await unmark();
    say(`${providerId}: removed its protection from scale-in`);
  }
}
