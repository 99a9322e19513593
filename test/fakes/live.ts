/** What a fake cloud needs to serve a real `dovetail` process and a real control plane. Each part ends with the test. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { selfSigned } from "../../scripts/control-plane/certificate.js";
import type { ControlPlane } from "../../scripts/control-plane/control-plane.js";
import { eventually } from "../../scripts/control-plane/eventually.js";
import { NODE_CLAIM_KIND } from "../../src/api/schema/kinds.js";
import { systemClock } from "../../src/host/clock.js";
import { silentLog } from "../../src/host/log.js";
import { NODE, POD } from "../../src/kube/kinds.js";
import { listAll } from "../../src/kube/list.js";
import { Kubelets } from "../../src/sim/kubelet.js";
import { type Handler, serve } from "./loopback.js";

/** On loopback, under an authority of its own. `name` is a second name in its certificate, for a proxy to be asked for. */
export async function serveHttps(handle: Handler, name: string): Promise<{ url: string; caFile: string }> {
  const tls = await selfSigned(name);
  const { url, close } = await serve(handle, tls);
  const folder = mkdtempSync(join(tmpdir(), "dovetail-fake-"));
  onTestFinished(() => close().then(() => rmSync(folder, { recursive: true })));
  const caFile = join(folder, "ca.pem");
  writeFileSync(caFile, tls.cert);
  return { url, caFile };
}

export function liveKubelets(plane: ControlPlane): Kubelets {
  const kubelets = new Kubelets({ api: plane.api, clock: systemClock, log: silentLog });
  const ending = new AbortController();
  const running = kubelets.run(ending.signal);
  onTestFinished(() => {
    ending.abort();
    return running;
  });
  return kubelets;
}

/** Deletes the pods, and waits until no node, claim or instance is left. */
export async function removePods(plane: ControlPlane, pods, instances: () => number): Promise<void> {
  for (const { metadata } of pods) await plane.api.delete(POD, metadata);
  const left = async (kind) => (await listAll(plane.api, kind)).length;
  await eventually(async () => instances() + (await left(NODE)) + (await left(NODE_CLAIM_KIND)) === 0, {
    timeoutMs: 120_000,
  });
}
