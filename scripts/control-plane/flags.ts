import { join } from "node:path";

/** What workloads, drains, volumes and nodes need. Each of the others costs CPU at the start. */
const CONTROLLERS = [
  "clusterrole-aggregation-controller",
  "daemonset-controller",
  "deployment-controller",
  "disruption-controller",
  "garbage-collector-controller",
  "job-controller",
  "namespace-controller",
  "node-lifecycle-controller",
  "persistentvolume-binder-controller",
  "persistentvolume-protection-controller",
  "persistentvolumeclaim-protection-controller",
  "pod-garbage-collector-controller",
  "replicaset-controller",
  "serviceaccount-controller",
  "statefulset-controller",
  "taint-eviction-controller",
];

export interface ControlPlaneOptions {
  /** Starts no controllers and no scheduler. Pods then need no ServiceAccount. */
  readonly apiServerOnly?: boolean;
  /** Starts the scheduler all the same. */
  readonly withScheduler?: boolean;
  /** The scheduler and the controller manager hold Leases, as a real cluster's do, and exit when they lose them. */
  readonly leaderElection?: boolean;
  /** To run beside the usual ones. */
  readonly controllers?: readonly string[];
  /** To turn on in every program. */
  readonly featureGates?: readonly string[];
}

export interface Layout {
  readonly dir: string;
  readonly apiPort: number;
  readonly etcdPort: number;
  readonly peerPort: number;
}

export function filesIn(dir: string): Record<"cert" | "key" | "tokens" | "kubeconfig", string> {
  return {
    cert: join(dir, "tls.crt"),
    key: join(dir, "tls.key"),
    tokens: join(dir, "tokens.csv"),
    kubeconfig: join(dir, "kubeconfig"),
  };
}

export function etcdFlags({ dir, etcdPort, peerPort }: Layout): string[] {
  const [client, peer] = [etcdPort, peerPort].map((port) => `http://127.0.0.1:${port}`);
  return [
    `--data-dir=${join(dir, "etcd")}`,
    `--listen-client-urls=${client}`,
    `--advertise-client-urls=${client}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
    "--unsafe-no-fsync",
    "--log-level=warn",
  ];
}

export function apiServerFlags({ dir, apiPort, etcdPort }: Layout, options: ControlPlaneOptions): string[] {
  const { cert, key, tokens } = filesIn(dir);
  return [
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    `--secure-port=${apiPort}`,
    `--etcd-servers=http://127.0.0.1:${etcdPort}`,
    `--tls-cert-file=${cert}`,
    `--tls-private-key-file=${key}`,
    `--token-auth-file=${tokens}`,
    "--authorization-mode=RBAC",
    "--allow-privileged",
    // Endpoints may not hold a loopback address.
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.96.0.0/16",
    `--service-account-issuer=https://127.0.0.1:${apiPort}`,
    `--service-account-key-file=${cert}`,
    `--service-account-signing-key-file=${key}`,
    ...gateFlags(options),
    // With device taints on, the scheduler waits for a kind that is still in alpha.
    ...(options.featureGates?.includes("DRADeviceTaints") ? ["--runtime-config=resource.k8s.io/v1alpha3=true"] : []),
    ...(options.apiServerOnly ? ["--disable-admission-plugins=ServiceAccount"] : []),
  ];
}

function gateFlags({ featureGates = [] }: ControlPlaneOptions): string[] {
  return featureGates.map((gate) => `--feature-gates=${gate}=true`);
}

export function schedulerFlags({ dir }: Layout, options: ControlPlaneOptions): string[] {
  return [
    ...gateFlags(options),
    `--kubeconfig=${filesIn(dir).kubeconfig}`,
    "--secure-port=0",
    `--leader-elect=${options.leaderElection ?? false}`,
    "--kube-api-qps=2000",
    "--kube-api-burst=4000",
  ];
}

export function controllerManagerFlags(layout: Layout, options: ControlPlaneOptions): string[] {
  const { controllers = [] } = options;
  const { cert, key } = filesIn(layout.dir);
  return [
    ...schedulerFlags(layout, options),
    `--controllers=${[...CONTROLLERS, ...controllers].join(",")}`,
    `--root-ca-file=${cert}`,
    `--service-account-private-key-file=${key}`,
    `--flex-volume-plugin-dir=${join(layout.dir, "flex")}`,
  ];
}
