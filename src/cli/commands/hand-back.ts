import type { Command } from "commander";
import { hasStatus, type KubeApi } from "../../kube/api.js";
import { keyOf } from "../../kube/key.js";
import { printable } from "../../report/terminal.js";
import { leftovers, protectedInstances } from "../../run/hand-back.js";
import { leaders } from "../../run/leases.js";
import { printNotes } from "../console.js";
import { addClusterOptions, withCluster } from "../with-cluster.js";

const EXAMPLES = `
Stop Dovetail first. It deletes no node, claim or CRD, and may be run again.

Examples:
  dovetail hand-back --dry-run   list what it would remove
  dovetail hand-back             remove it`;

/** Kubelets, and a Karpenter that is back already, write to the same objects. */
const ATTEMPTS = 10;

interface Flags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly dryRun?: boolean;
}

export function configure(command: Command): void {
  addClusterOptions(command)
    .option("--dry-run", "List what would be removed, and change nothing")
    .addHelpText("after", EXAMPLES)
    .action(({ dryRun, ...selection }: Flags) =>
      withCluster(selection, ({ api }) => (dryRun ? list(api) : remove(api))),
    );
}

async function list(api: KubeApi): Promise<void> {
  const found = await leftovers(api);
  for (const { object, what } of found) say(`${object}: would remove ${what}`);
  if (found.length === 0) say("Nothing of Dovetail's is on this cluster.");
}

async function remove(api: KubeApi): Promise<void> {
  const own = (await leaders(api, Date.now())).find(({ by }) => by === "Dovetail");
  if (own) throw new Error(`Dovetail is running (${own.holder} holds the Lease ${keyOf(own.lease)}); stop it first`);
  for (let attempt = 1; ; attempt++) {
    try {
      for (const leftover of await leftovers(api)) {
        await leftover.remove();
        say(`${leftover.object}: removed ${leftover.what}`);
      }
      const warning = (id: string): string =>
        `${id} is still protected from scale-in; free it with aws autoscaling set-instance-protection`;
      printNotes((await protectedInstances(api)).map(warning), "warning");
      return say("The cluster is handed back.");
    } catch (error) {
      if (!hasStatus(error, 404, 409) || attempt === ATTEMPTS) throw error;
    }
  }
}

function say(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}
