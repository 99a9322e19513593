/** moto, an emulator of AWS that nobody here wrote, checks the wire formats that our own fake could share a slip with. */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe } from "vitest";
import { eventually } from "../../../scripts/control-plane/eventually.js";
import { freePort } from "../../../scripts/control-plane/ports.js";

const VERSION = "5.1.22";
const CACHE = fileURLToPath(new URL(`../../../.cache/moto-${VERSION}`, import.meta.url));

/** Installs beside the cache and then renames, so that no other test sees half an install. */
async function install(): Promise<void> {
  if (existsSync(CACHE)) return;
  mkdirSync(dirname(CACHE), { recursive: true });
  const staging = mkdtempSync(`${CACHE}-`);
  const packages = [`moto[ssm]==${VERSION}`, "flask==3.1.2", "flask-cors==6.0.1"];
  try {
    await promisify(execFile)("python3", [
      "-m",
      "pip",
      "install",
      "-q",
      "--no-compile",
      "--target",
      staging,
      ...packages,
    ]);
    if (!existsSync(CACHE)) renameSync(staging, CACHE);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

const missing = await install().catch((error: Error) => error.message.trim().split("\n").at(-1));

/** A block of tests that share one moto server, whose URL `endpoint` gives. It is skipped if moto can't be installed. */
export function describeMoto(title: string, body: (endpoint: () => string) => void): void {
  if (missing) process.stderr.write(`Skipping "${title}": pip could not install moto ${VERSION}: ${missing}\n`);
  describe.skipIf(missing)(title, () => {
    let url: string;
    let server: ReturnType<typeof spawn> | undefined;
    beforeAll(async () => {
      const port = await freePort();
      url = `http://127.0.0.1:${port}`;
      const env = {
        PATH: process.env.PATH,
        HOME: process.env.HOME,
        PYTHONPATH: CACHE,
        AWS_EC2_METADATA_DISABLED: "true",
      };
      server = spawn("python3", ["-m", "moto.server", "-H", "127.0.0.1", "-p", String(port)], { env, stdio: "ignore" });
      await eventually(async () => (await fetch(`${url}/moto-api/`)).ok);
    });
    afterAll(async () => {
      if (server?.kill("SIGKILL")) await once(server, "exit");
    });
    body(() => url);
  });
}
