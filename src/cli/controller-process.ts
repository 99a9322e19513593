/** The process around a controller: its connections, its servers, its signals and its exit status. */
import { randomInt, randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { CloudConnection, SettingValues } from "../cloud/provider.js";
import { aborted } from "../host/abort.js";
import { systemClock as clock } from "../host/clock.js";
import { keepHeapSmall } from "../host/heap.js";
import type { Log } from "../host/log.js";
import { createLog } from "../host/logger.js";
import { type ConnectOptions, createConnection } from "../kube/http/connect.js";
import { SECOND } from "../model/duration.js";
import { InputError, messageOf } from "../model/errors.js";
import { seededRandom } from "../model/random.js";
import { awaitApiServer, cloudConnection } from "../run/connection.js";
import { type Controller, type ControllerParts, LeaseLostError, startController } from "../run/controller.js";
import { WorkerDecider } from "../run/decider/workers.js";
import { Shadow } from "../run/dry-run/shadow.js";
import { HOLDER_PREFIX, withLeaseNamespace } from "../run/leases.js";
import { PrometheusMetrics } from "../run/metrics/prometheus.js";
import { metricsRoutes, probeRoutes, serve } from "../run/servers.js";
import type { RunSettings } from "../run/settings.js";
import { ABOUT } from "./about.js";
import { shadowRoutes } from "./shadow-routes.js";

/** A kubelet kills a pod 30 s after it asks it to stop. */
const STOP_MS = 20 * SECOND;
const LOST_LEASE = 1;

export interface ControllerCall {
  readonly cluster: ConnectOptions;
  readonly settings: RunSettings;
  /** For logs and metrics. */
  readonly cloudName: string;
  readonly cloudSettings: SettingValues;
  /** Where to serve metrics and liveness together, as Cluster Autoscaler does. */
  readonly address?: { readonly host?: string; readonly port: number };
  /** About the command line, for the log. */
  readonly warnings?: readonly string[];
  /** Reaches the cloud, and gives the parts that depend on it. */
  connect(connection: CloudConnection, metrics: PrometheusMetrics): Promise<Partial<ControllerParts>>;
}

/** Runs until a signal comes or the lease is lost. */
export async function runController(call: ControllerCall): Promise<void> {
  keepHeapSmall();
  const log = openLog(call.settings);
  for (const warning of call.warnings ?? []) log.warn({}, warning);
  const stopping = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stopping.abort());
  const overdue = aborted(stopping.signal).then(async () => {
    log.info({}, "stopping");
    await clock.sleep(STOP_MS);
    log.warn({}, "stopping with calls still under way; the next leader will settle them");
  });
  try {
    await Promise.race([control(call, log, stopping.signal), overdue]);
  } catch (error) {
    if (!(error instanceof LeaseLostError)) throw error;
    process.exitCode = LOST_LEASE;
  } finally {
    // An SDK's retries or sockets would keep the process alive. By then an error has been printed.
    setImmediate(() => process.exit());
  }
}

async function control(call: ControllerCall, log: Log, signal: AbortSignal): Promise<void> {
  const { settings, cloudName: provider } = call;
  const cluster = createConnection({
    ...call.cluster,
    qps: settings.kubeClientQps,
    burst: settings.kubeClientBurst,
  });
  const metrics = new PrometheusMetrics();
  let controller: Controller | undefined;
  metrics.gauge("karpenter_build_info", () => [[{ version: ABOUT.version }, 1]]);
  const probes = probeRoutes(() => controller);
  const shadow =
    settings.dryRun && settings.shadowMaxPods > 0 ? new Shadow({ cluster: call.cluster, settings }) : undefined;
  const routes = new Map([...metricsRoutes(metrics), ...(shadow ? shadowRoutes(shadow) : [])]);
  if (settings.metricsPort) await serve(settings.metricsPort, "--metrics-port", routes);
  if (settings.healthProbePort) await serve(settings.healthProbePort, "--health-probe-port", probes);
  if (call.address?.port)
    await serve(call.address.port, "--address", new Map([...routes, ...probes]), call.address.host);

  const reach = async (): Promise<Partial<ControllerParts>> => {
    const version = await awaitApiServer(cluster, { clock, log });
    log.info(
      { version: ABOUT.version, server: cluster.server, kubernetes: version, cloud: provider, dryRun: settings.dryRun },
      "starting",
    );
    return call.connect(
      cloudConnection(cluster, {
        provider,
        settings: call.cloudSettings,
        readOnly: settings.dryRun,
        clock,
        log,
        metrics,
      }),
      metrics,
    );
  };
  const parts = await Promise.race([reach(), aborted(signal)]);
  if (!parts) return;
  if (parts.groups && settings.besideKarpenter)
    throw new InputError("--beside-karpenter serves no Auto Scaling groups; run another controller for those");

  const decider = new WorkerDecider();
  controller = startController({
    kube: cluster.api,
    clock,
    random: seededRandom(randomInt(2 ** 32)),
    log,
    decider,
    settings: withLeaseNamespace(settings, cluster),
    identity: `${HOLDER_PREFIX}${hostname()}_${randomUUID()}`,
    metrics,
    keepsHistory: true,
    shadow: shadow && ((term) => shadow.run(term)),
    ...parts,
  });
  await Promise.race([controller.done, aborted(signal)]);
  await Promise.all([controller.stop(), decider.close()]);
  log.info({}, "stopped");
}

function openLog({
  logLevel: level,
  logOutputPaths: outputPaths,
  logErrorOutputPaths: errorOutputPaths,
}: RunSettings): Log {
  try {
    return createLog({ level, outputPaths, errorOutputPaths });
  } catch (error) {
    throw new InputError(`--log-output-paths or --log-error-output-paths: ${messageOf(error)}`);
  }
}
