import { randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { systemClock } from "../../src/host/clock.js";
import type { KubeApi, KubeObject } from "../../src/kube/api.js";
import { type Condition, isTrue } from "../../src/kube/conditions.js";
import { HttpKubeApi } from "../../src/kube/http/client.js";
import { loadAccess } from "../../src/kube/http/kubeconfig.js";
import { Transport } from "../../src/kube/http/transport.js";
import { CUSTOM_RESOURCE_DEFINITION, NAMESPACE, SERVICE_ACCOUNT } from "../../src/kube/kinds.js";
import { selfSigned } from "./certificate.js";
import { Child, outputOf, startDovetail } from "./child.js";
import { eventually } from "./eventually.js";
import {
  apiServerFlags,
  type ControlPlaneOptions,
  controllerManagerFlags,
  etcdFlags,
  filesIn,
  type Layout,
  schedulerFlags,
} from "./flags.js";
import { freePort } from "./ports.js";
import { findPrograms, type Programs } from "./programs.js";
import { removeIfOrphaned } from "./reaper.js";

export type { ControlPlaneOptions };

const FLAGS = {
  etcd: etcdFlags,
  "kube-apiserver": apiServerFlags,
  "kube-scheduler": schedulerFlags,
  "kube-controller-manager": controllerManagerFlags,
};
const START_TIMEOUT_MS = 300_000;
/** How an apply fails while a CRD or a namespace, perhaps of the same manifest, is still being set up. */
const NOT_YET = /no matches for kind|could not find the requested resource|serviceaccount "default" not found/;
const APPLY_ATTEMPTS = 10;

/** A real Kubernetes control plane on loopback, with no kubelets. A start that fails leaves nothing behind. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const programs = await findPrograms();
  const ports = { apiPort: await freePort(), etcdPort: await freePort(), peerPort: await freePort() };
  const { cert, key } = await selfSigned("control-plane");
  const dir = mkdtempSync(join(tmpdir(), "dovetail-cluster-"));
  writeFileSync(filesIn(dir).cert, cert);
  writeFileSync(filesIn(dir).key, key);
  const plane = new ControlPlane(programs, { dir, ...ports }, options);
  try {
    await plane.start();
    return plane;
  } catch (error) {
    await plane.stop();
    throw error;
  }
}

export class ControlPlane {
  /** Scratch space, removed by `stop`. */
  readonly dir: string;
  /** The administrator's. */
  readonly kubeconfig: string;
  readonly api: KubeApi;
  /** Every `dovetail` that was started here. */
  readonly children: Child[] = [];
  readonly components = new Map<keyof Programs, Child>();
  private readonly transport: Transport;
  private readonly keepDir: () => void;

  constructor(
    private readonly programs: Programs,
    private readonly layout: Layout,
    private readonly options: ControlPlaneOptions,
  ) {
    this.dir = layout.dir;
    this.keepDir = removeIfOrphaned(this.dir);
    const { tokens, kubeconfig } = filesIn(this.dir);
    const token = randomBytes(24).toString("hex");
    writeFileSync(tokens, `${token},admin,admin,system:masters\n`);
    this.kubeconfig = this.writeKubeconfig(kubeconfig, token, "default");
    this.transport = new Transport(loadAccess({ kubeconfig }), { qps: 2000, burst: 4000 }, systemClock);
    this.api = new HttpKubeApi(this.transport);
  }

  async start(): Promise<void> {
    this.launch("etcd");
    await this.startApiServer();
    const { apiServerOnly, withScheduler = !apiServerOnly } = this.options;
    if (withScheduler) this.launch("kube-scheduler");
    if (apiServerOnly) return;
    this.launch("kube-controller-manager");
    await this.waitFor(() => this.admitsPods("default"));
  }

  /** Starts a component, or starts again one that has exited. */
  launch(name: keyof typeof FLAGS): Child {
    // Fewer collections trade memory for CPU, which tests have less of.
    const child = new Child(name, this.programs[name], FLAGS[name](this.layout, this.options), { GOGC: "200" });
    this.components.set(name, child);
    return child;
  }

  /** Kills it, as a crash would, and waits until a new one is ready. */
  async restartApiServer(): Promise<void> {
    await this.components.get("kube-apiserver")?.stop("SIGKILL");
    await this.startApiServer();
  }

  /** A server-side apply of YAML or objects. It waits until its CRDs and namespaces can be used. */
  async apply(manifest: string | readonly object[]): Promise<void> {
    const input =
      typeof manifest === "string" ? manifest : JSON.stringify({ apiVersion: "v1", kind: "List", items: manifest });
    for (const applied of (await this.applyInOrder(input)).split("\n")) {
      const [type, name = ""] = applied.split("/");
      if (type === "namespace" && !this.options.apiServerOnly) await this.waitFor(() => this.admitsPods(name));
      if (type === "customresourcedefinition.apiextensions.k8s.io") await this.waitFor(() => this.isEstablished(name));
    }
  }

  kubectl(args: readonly string[], input?: string): Promise<string> {
    return outputOf(this.programs.kubectl, args, input, {
      KUBECONFIG: this.kubeconfig,
      KUBECACHEDIR: join(this.dir, "cache"),
    });
  }

  helm(args: readonly string[]): Promise<string> {
    const home = join(this.dir, "helm");
    const env = { HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home, HELM_DATA_HOME: home, KUBECACHEDIR: home };
    return outputOf(this.programs.helm, args, "", { ...env, KUBECONFIG: this.kubeconfig });
  }

  /** The path of a kubeconfig that acts as a ServiceAccount, which must exist. */
  async kubeconfigFor(namespace: string, serviceAccount: string): Promise<string> {
    const token = await this.kubectl(["create", "token", serviceAccount, "--namespace", namespace, "--duration=24h"]);
    return this.writeKubeconfig(join(this.dir, `kubeconfig-${namespace}-${serviceAccount}`), token.trim(), namespace);
  }

  /** Starts `dovetail`, with this cluster as its KUBECONFIG. `stop` ends it too. */
  dovetail(args: readonly string[], env: NodeJS.ProcessEnv = {}): Child {
    const child = startDovetail(args, { KUBECONFIG: this.kubeconfig, ...env });
    this.children.push(child);
    return child;
  }

  /** The cluster is thrown away, so nothing needs a graceful end. */
  async stop(): Promise<void> {
    await this.transport.close();
    await Promise.all([...this.children, ...this.components.values()].map((child) => child.stop("SIGKILL")));
    rmSync(this.dir, { recursive: true, force: true });
    this.keepDir();
  }

  private async startApiServer(): Promise<void> {
    this.launch("kube-apiserver");
    await this.waitFor(async () => {
      await text(await this.transport.stream({ action: "get /readyz", method: "GET", path: "/readyz", lane: "watch" }));
      return (await this.api.get(NAMESPACE, { name: "default" })) !== undefined;
    });
  }

  private async applyInOrder(input: string): Promise<string> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.kubectl(["apply", "--server-side", "--force-conflicts", "-o", "name", "-f", "-"], input);
      } catch (error) {
        if (attempt === APPLY_ATTEMPTS || !NOT_YET.test((error as Error).message)) throw error;
        await systemClock.sleep(attempt * 200);
      }
    }
  }

  private async admitsPods(namespace: string): Promise<boolean> {
    return (await this.api.get(SERVICE_ACCOUNT, { namespace, name: "default" })) !== undefined;
  }

  private async isEstablished(name: string): Promise<boolean> {
    const crd = await this.api.get<KubeObject & { status?: { conditions?: Condition[] } }>(CUSTOM_RESOURCE_DEFINITION, {
      name,
    });
    return isTrue(crd?.status?.conditions, "Established");
  }

  /** Fails at once, with its log, if a component has exited. */
  private async waitFor(ready: () => Promise<boolean>): Promise<void> {
    const failed = new AbortController();
    await eventually(
      () => {
        const dead = [...this.components.values()].find((child) => !child.running);
        if (dead) failed.abort(new Error(dead.tail(20)));
        return ready();
      },
      { timeoutMs: START_TIMEOUT_MS, signal: failed.signal },
    );
  }

  private writeKubeconfig(path: string, token: string, namespace: string): string {
    const cluster = {
      server: `https://127.0.0.1:${this.layout.apiPort}`,
      "certificate-authority-data": readFileSync(filesIn(this.dir).cert, "base64"),
      "disable-compression": true,
    };
    const config = {
      apiVersion: "v1",
      kind: "Config",
      "current-context": "local",
      clusters: [{ name: "local", cluster }],
      users: [{ name: "local", user: { token } }],
      contexts: [{ name: "local", context: { cluster: "local", user: "local", namespace } }],
    };
    writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
    return path;
  }
}
