import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { createSecureContext } from "node:tls";
import { errorText } from "../error-text.js";
import type { Access, ExecPlugin, Identity } from "./access.js";
import { KubeconfigError } from "./config-error.js";
import { readConfigFile } from "./config-file.js";
import { inClusterAccess } from "./in-cluster.js";
import { type ClusterEntry, type KubeconfigFile, readKubeconfig, type UserEntry } from "./kubeconfig-file.js";

export interface Selection {
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** Where an entry was defined: `label` for messages, `dir` for its relative paths. */
interface Origin {
  readonly label: string;
  readonly dir: string;
}

/** Looks where kubectl does: the flag, else the files of KUBECONFIG, else ~/.kube/config, else the pod's own account. */
export function loadAccess({ kubeconfig, context }: Selection, env: NodeJS.ProcessEnv = process.env): Access {
  const candidates = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (candidates.length === 0) candidates.push(join(env.HOME || homedir(), ".kube", "config"));
  const paths = kubeconfig ? [kubeconfig] : candidates.filter((path) => existsSync(path));
  if (paths.length > 0) return accessFrom(paths.map(readKubeconfig), context);

  // Whoever names a context or a file means that cluster, and not the one that they happen to run in.
  const inCluster = context || env.KUBECONFIG ? undefined : inClusterAccess(env);
  if (inCluster) return inCluster;
  throw new KubeconfigError(`there is no kubeconfig at ${candidates.join(" or ")}; name one with --kubeconfig`);
}

function accessFrom(files: readonly KubeconfigFile[], chosen: string | undefined): Access {
  const name = chosen || files.find((file) => file["current-context"])?.["current-context"];
  if (!name) throw new KubeconfigError(`${pathsOf(files)}: current-context is not set; name one with --context`);
  const [{ context }, contextOrigin] = lookUp(files, "context", name, (file) => file.contexts);
  if (!context.cluster) throw new KubeconfigError(`${contextOrigin.label}: cluster is not set`);
  const [{ cluster }, origin] = lookUp(files, "cluster", context.cluster, (file) => file.clusters);
  const access = { ...endpointOf(cluster, origin), namespace: context.namespace ?? "default", identity: {} };
  if (!context.user) return access;

  const [{ user }, userOrigin] = lookUp(files, "user", context.user, (file) => file.users);
  // As kubectl does, send no credentials in the clear.
  const identity = access.server.startsWith("https:")
    ? identityOf(user, userOrigin, clusterInfo(cluster, access.ca))
    : {};
  return { ...access, identity, impersonation: impersonationOf(user, userOrigin) };
}

function pathsOf(files: readonly KubeconfigFile[]): string {
  return files.map((file) => file.path).join(", ");
}

/** The first file that defines a name wins. */
function lookUp<T extends { name: string }>(
  files: readonly KubeconfigFile[],
  noun: string,
  name: string,
  entriesOf: (file: KubeconfigFile) => readonly T[],
): [T, Origin] {
  for (const file of files) {
    const entry = entriesOf(file).find((candidate) => candidate.name === name);
    if (entry) return [entry, { label: `${file.path}: ${noun} "${name}"`, dir: dirname(resolve(file.path)) }];
  }
  const known = files.flatMap(entriesOf).map((entry) => entry.name);
  throw new KubeconfigError(`${pathsOf(files)}: there is no ${noun} "${name}" (found: ${known.join(", ") || "none"})`);
}

function endpointOf(cluster: ClusterEntry, origin: Origin): Omit<Access, "namespace" | "identity"> {
  const ca = pem(cluster, "certificate-authority", origin);
  const insecure = cluster["insecure-skip-tls-verify"] ?? false;
  if (ca && insecure) {
    throw new KubeconfigError(`${origin.label}: insecure-skip-tls-verify can't be set with a certificate authority`);
  }
  if (!cluster.server) throw new KubeconfigError(`${origin.label}: server is not set`);
  const withScheme = cluster.server.includes("://") ? cluster.server : `https://${cluster.server}`;
  const server = urlOf(withScheme, ["https", "http"], `${origin.label}: server`);
  const proxy = cluster["proxy-url"];
  return {
    server: server.origin + server.pathname.replace(/\/+$/, ""),
    ca,
    insecure,
    serverName: cluster["tls-server-name"],
    proxyUrl: proxy && urlOf(proxy, ["http", "https", "socks5"], `${origin.label}: proxy-url`).href,
    compress: !cluster["disable-compression"],
  };
}

/** The value stays out of the message, since a URL may hold a password. */
function urlOf(value: string, schemes: readonly string[], field: string): URL {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (url && schemes.includes(url.protocol.slice(0, -1))) return url;
  throw new KubeconfigError(`${field} must be a URL that starts with ${schemes.join(":// or ")}://`);
}

/** A certificate or key, from `FIELD-data` or else the file that `FIELD` names. */
function pem<F extends string>(
  entry: { [K in NoInfer<F> | `${NoInfer<F>}-data`]: string | undefined },
  field: F,
  { label, dir }: Origin,
): string | undefined {
  const [data, path] = [entry[`${field}-data`], entry[field]];
  const text = data
    ? Buffer.from(data, "base64").toString()
    : path && readConfigFile(resolve(dir, path), `${label}: ${field}`);
  if (!data && !path) return undefined;
  if (text?.includes("-----BEGIN ")) return text;
  throw new KubeconfigError(`${label}: ${data ? `${field}-data is not PEM in base64` : `${field} is not a PEM file`}`);
}

function identityOf(user: UserEntry, origin: Origin, cluster: object): Identity {
  const { label, dir } = origin;
  if (user["auth-provider"]) {
    throw new KubeconfigError(`${label}: auth-provider is not supported; use an exec plugin, such as kubelogin`);
  }
  const cert = pem(user, "client-certificate", origin);
  const key = pem(user, "client-key", origin);
  if (cert && !key) throw new KubeconfigError(`${label}: a client certificate needs client-key or client-key-data`);
  try {
    if (cert) createSecureContext({ cert, key });
  } catch (error) {
    throw new KubeconfigError(`${label}: can't use the client certificate and key: ${errorText(error)}`);
  }
  return {
    cert,
    key: cert && key,
    token: user.token,
    tokenFile: user.tokenFile && resolve(dir, user.tokenFile),
    basic: user.username ? { username: user.username, password: user.password ?? "" } : undefined,
    exec: user.exec ? pluginOf(user.exec, dir, cluster) : undefined,
  };
}

function pluginOf(exec: NonNullable<UserEntry["exec"]>, dir: string, cluster: object): ExecPlugin {
  return {
    apiVersion: exec.apiVersion,
    // A bare name is looked up on PATH.
    command: basename(exec.command) === exec.command ? exec.command : resolve(dir, exec.command),
    args: exec.args,
    env: Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
    mayPrompt: exec.interactiveMode !== "Never",
    installHint: exec.installHint,
    cluster: exec.provideClusterInfo ? cluster : undefined,
  };
}

function clusterInfo(
  { extensions, "certificate-authority": _path, ...rest }: ClusterEntry,
  ca: string | undefined,
): object {
  return {
    ...rest,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    config: extensions.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}

function impersonationOf(user: UserEntry, { label }: Origin): Access["impersonation"] {
  const headers: Record<string, string | string[]> = {};
  if (user["as-uid"]) headers["impersonate-uid"] = user["as-uid"];
  if (user["as-groups"].length > 0) headers["impersonate-group"] = user["as-groups"];
  for (const [key, values] of Object.entries(user["as-user-extra"] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(key)}`] = values;
  }
  if (user.as) return { ...headers, "impersonate-user": user.as };
  if (Object.keys(headers).length === 0) return undefined;
  throw new KubeconfigError(`${label}: as-uid, as-groups and as-user-extra need "as" to name a user`);
}
