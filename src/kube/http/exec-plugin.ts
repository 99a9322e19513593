import { spawn } from "node:child_process";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import * as z from "zod";
import type { ExecPlugin } from "./access.js";
import { KubeconfigError } from "./config-error.js";

/** Long enough to sign in through a browser. */
const TIMEOUT_MS = 5 * 60_000;

const reply = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

/** Runs a credential plugin. What it prints on standard output is secret, and never goes in an error. */
export async function runPlugin(plugin: ExecPlugin, signal: AbortSignal): Promise<z.infer<typeof reply>["status"]> {
  const { apiVersion, command, args, env, cluster, installHint } = plugin;
  const interactive = plugin.mayPrompt && Boolean(process.stdin.isTTY);
  const info = { apiVersion, kind: "ExecCredential", spec: { interactive, cluster } };
  const child = spawn(command, args, {
    env: { ...process.env, ...env, KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
    signal,
  });
  // Not spawn's own `timeout`, whose timer outlives a program that fails to start.
  const timer = setTimeout(() => child.kill("SIGKILL"), TIMEOUT_MS);
  const output = json(child.stdout).catch(() => undefined);
  const label = `the kubeconfig's credential plugin ${command}`;
  const [status, killedBy] = await once(child, "close")
    .catch(({ code }: NodeJS.ErrnoException) => {
      const hint = code === "ENOENT" && installHint ? `\n${installHint.trim()}` : "";
      throw new KubeconfigError(`${label} ${code === "ENOENT" ? "is not installed" : `can't be run (${code})`}${hint}`);
    })
    .finally(() => clearTimeout(timer));
  if (status !== 0) throw new KubeconfigError(`${label} failed with ${killedBy ?? `status ${status}`}`);
  const result = reply.safeParse(await output);
  if (!result.success) throw new KubeconfigError(`${label} printed no ExecCredential with a token or a certificate`);
  return result.data.status;
}
