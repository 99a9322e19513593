/** What a starting controller needs of the API server, and what it tells its cloud of the cluster. */
import type { CloudConnection } from "../cloud/provider.js";
import { hasStatus, isOutage, type KubeObject } from "../kube/api.js";
import type { Connection } from "../kube/http/connect.js";
import { SERVICE } from "../kube/kinds.js";
import { SECOND } from "../model/duration.js";
import { InputError, messageOf } from "../model/errors.js";
import type { Metrics } from "./metrics/metrics.js";

/** Long enough for an API server to restart. */
const PATIENCE_MS = 30 * SECOND;
export const DNS_SERVICE = { namespace: "kube-system", name: "kube-dns" };

/** Gives its version. It throws an outage that lasts, and an `InputError` for a fault in the credentials or the settings. */
export async function awaitApiServer(
  { api, server }: Pick<Connection, "api" | "server">,
  { clock, log }: Pick<CloudConnection, "clock" | "log">,
): Promise<string> {
  const deadline = clock.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await api.version();
    } catch (error) {
      if (hasStatus(error, 401) || clock.now() >= deadline)
        throw isOutage(error) ? error : new InputError(`${server}: ${messageOf(error)}`);
      log.warn({ server, error: messageOf(error) }, "can't reach the API server; retrying");
    }
    await clock.sleep(2 * SECOND);
  }
}

interface CloudConnectionParts extends Pick<CloudConnection, "settings" | "clock" | "log" | "readOnly"> {
  readonly provider: string;
  readonly metrics: Metrics;
}

export function cloudConnection(
  { api, caBundle }: Pick<Connection, "api" | "caBundle">,
  { provider, metrics, ...parts }: CloudConnectionParts,
): CloudConnection {
  return {
    ...parts,
    async cluster() {
      const dns = await api.get<KubeObject & { spec?: { clusterIP?: string } }>(SERVICE, DNS_SERVICE).catch((error) => {
        // Without it, a node finds the address by itself.
        if (!hasStatus(error, 403)) throw error;
      });
      return { version: await api.version(), caBundle, dnsIp: dns?.spec?.clusterIP };
    },
    observe({ name: method, seconds, error }) {
      const labels = { controller: "cloudprovider", method, provider };
      metrics.observe("karpenter_cloudprovider_duration_seconds", labels, seconds);
      if (error) metrics.count("karpenter_cloudprovider_errors_total", { ...labels, error });
    },
  };
}
