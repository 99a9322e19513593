import { systemClock } from "../../host/clock.js";
import type { Kind, KubeApi } from "../api.js";
import { HttpKubeApi } from "./client.js";
import { loadAccess, type Selection } from "./kubeconfig.js";
import { type Rate, Transport } from "./transport.js";

export interface Connection {
  readonly api: KubeApi;
  readonly server: string;
  /** The context's, or the pod's own. */
  readonly namespace: string;
  /** The API server's certificate authority, in base64. */
  readonly caBundle?: string;
  /** Ends every request and watch. */
  close(): Promise<void>;
}

export interface ConnectOptions extends Selection, Partial<Rate> {
  /** The kinds to write whole, for a role that may not patch them. */
  readonly updated?: readonly Kind[];
}

/** Sends nothing yet. It rejects with a `KubeconfigError` if the settings are wrong. */
export async function connect(options: ConnectOptions = {}): Promise<Connection> {
  const { qps = 200, burst = 300 } = options;
  const access = loadAccess(options);
  const transport = new Transport(access, { qps, burst }, systemClock);
  return {
    api: new HttpKubeApi(transport, options.updated),
    server: access.server,
    namespace: access.namespace,
    caBundle: access.ca && Buffer.from(access.ca).toString("base64"),
    close: () => transport.close(),
  };
}
