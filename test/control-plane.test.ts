import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Child } from "../scripts/control-plane/child.js";
import { eventually } from "../scripts/control-plane/eventually.js";
import { canListen, freePort } from "../scripts/control-plane/ports.js";
import { findPrograms } from "../scripts/control-plane/programs.js";

function scratch() {
  const dir = mkdtempSync(join(tmpdir(), "dovetail-harness-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

const script = (path, text) => writeFileSync(path, `#!/bin/sh\n${text}\n`, { mode: 0o755 });

test("it says which programs are missing or of another version, and why it can't install them", async () => {
  const dir = scratch();
  script(join(dir, "etcd"), "");
  script(join(dir, "kube-apiserver"), "echo Kubernetes v1.34.1");
  script(join(dir, "kube-scheduler"), "echo Kubernetes v1.31.0");
  await expect(findPrograms(dir, join(dir, "cache"))).rejects.toThrow(
    /lacks kube-controller-manager, kube-scheduler, kubectl, helm .* none of micromamba, mamba, conda/,
  );
  script(join(dir, "conda"), "echo offline >&2; exit 1");
  await expect(findPrograms(dir, join(dir, "cache"))).rejects.toThrow(/failed: conda create .*: offline/);
  expect(readdirSync(dir).filter((name) => name.startsWith("cache"))).toEqual([]);
});

test("when its process is killed, its children and its folder go too", async () => {
  const [dir, port] = [scratch(), await freePort()];
  const server = `net.createServer().listen(${port}, "127.0.0.1", () => console.log("up"))`;
  const source = `
    import { Child } from "./scripts/control-plane/child.ts";
    import { eventually } from "./scripts/control-plane/eventually.ts";
    import { removeIfOrphaned } from "./scripts/control-plane/reaper.ts";
    removeIfOrphaned(process.argv[1]);
    const child = new Child("server", process.execPath, ["-e", process.argv[2]]);
    console.log(await eventually(() => child.output() || false));`;
  const parent = new Child("parent", process.execPath, [
    "--import=tsx",
    "--input-type=module",
    "-e",
    source,
    dir,
    server,
  ]);
  await eventually(() => expect(parent.output()).toMatch(/^up$/m));
  await parent.stop("SIGKILL");
  await eventually(() => !existsSync(dir) && canListen(port));
});
