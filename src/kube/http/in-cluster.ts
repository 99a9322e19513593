import { isIPv6 } from "node:net";
import { join } from "node:path";
import type { Access } from "./access.js";
import { readConfigFile } from "./config-file.js";

const SERVICE_ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount";

/** The settings that the kubelet gives a pod. Undefined outside one. */
export function inClusterAccess(env: NodeJS.ProcessEnv, dir = SERVICE_ACCOUNT_DIR): Access | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) return undefined;
  const source = "the pod's service account (is automountServiceAccountToken off?)";
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    namespace: readConfigFile(join(dir, "namespace"), source).trim(),
    ca: readConfigFile(join(dir, "ca.crt"), source),
    identity: { tokenFile: join(dir, "token") },
  };
}
