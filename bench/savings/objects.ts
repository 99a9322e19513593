/** Nodes and pods with all the fields that an API server gives them, so that a dump is as long as a real one. */

import type { InstanceType } from "../../src/model/instance-type.js";
import { formatResources } from "../../src/model/resources.js";

const SINCE = "2026-01-05T12:00:00Z";
const PENDING = {
  conditions: [{ lastTransitionTime: SINCE, reason: "Unschedulable", status: "False", type: "PodScheduled" }],
  phase: "Pending",
};

export interface Workload {
  readonly kind: "ReplicaSet" | "DaemonSet";
  readonly namespace: string;
  readonly name: string;
  /** In millicores and MiB. */
  readonly cpu: number;
  readonly memory: number;
  readonly spec?: object;
}

function uid(serial: number): string {
  return `3f0c9a52-7b1e-4d6a-9c3b-${serial.toString(16).padStart(12, "0")}`;
}

function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function nodeObject(name: string, serial: number, type: InstanceType, zone: string, pool: string): object {
  const condition = (type: string, status: string, message: string): object => ({
    ...{ lastHeartbeatTime: SINCE, lastTransitionTime: SINCE },
    ...{ message, reason: `Kubelet${type}`, status, type },
  });
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: {
      annotations: {
        "csi.volume.kubernetes.io/nodeid": `{"ebs.csi.aws.com":"i-${serial}"}`,
        "node.alpha.kubernetes.io/ttl": "0",
      },
      creationTimestamp: SINCE,
      labels: {
        ...type.labels,
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.sh/initialized": "true",
        "karpenter.sh/nodepool": pool,
        "kubernetes.io/hostname": name,
        "topology.kubernetes.io/zone": zone,
      },
      ...{ name, resourceVersion: `${serial}`, uid: uid(serial) },
    },
    spec: { providerID: `aws:///${zone}/i-${serial}` },
    status: {
      allocatable: formatResources(type.allocatable),
      capacity: formatResources(type.capacity),
      conditions: [
        ...["MemoryPressure", "DiskPressure", "PIDPressure"].map((type) =>
          condition(type, "False", "kubelet has enough"),
        ),
        condition("Ready", "True", "kubelet is posting ready status"),
      ],
      images: times(30, (index) => ({
        names: [`registry.example/image-${index}@sha256:${"5d".repeat(32)}`, `registry.example/image-${index}:1.4.2`],
        sizeBytes: 73_400_320 + index,
      })),
      nodeInfo: { architecture: "amd64", bootID: uid(serial), kubeletVersion: "v1.34.1", operatingSystem: "linux" },
    },
  };
}

/** With no `nodeName` it is pending. */
export function podObject(workload: Workload, serial: number, nodeName?: string): object {
  const { kind, namespace, name, cpu, memory } = workload;
  const owner = kind === "ReplicaSet" ? `${name}-6d4b75cb6d` : name;
  const image = `registry.example/${name}:1.4.2`;
  const resources = { limits: { memory: `${memory}Mi` }, requests: { cpu: `${cpu}m`, memory: `${memory}Mi` } };
  const probe = {
    failureThreshold: 3,
    httpGet: { path: "/healthz", port: 8080, scheme: "HTTP" },
    periodSeconds: 10,
    successThreshold: 1,
    timeoutSeconds: 1,
  };
  const mount = {
    mountPath: "/var/run/secrets/kubernetes.io/serviceaccount",
    name: `kube-api-access-${serial}`,
    readOnly: true,
  };
  const address = `10.${serial >> 16}.${(serial >> 8) & 255}.${serial & 255}`;
  const sources = [
    { serviceAccountToken: { expirationSeconds: 3607, path: "token" } },
    { configMap: { items: [{ key: "ca.crt", path: "ca.crt" }], name: "kube-root-ca.crt" } },
    {
      downwardAPI: { items: [{ fieldRef: { apiVersion: "v1", fieldPath: "metadata.namespace" }, path: "namespace" }] },
    },
  ];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      annotations: {
        "kubectl.kubernetes.io/restartedAt": SINCE,
        "prometheus.io/port": "9090",
        "example.com/config": '{"retries": 3}\n{"verbose": false}\n',
      },
      creationTimestamp: SINCE,
      generateName: `${owner}-`,
      labels: { app: name, "app.kubernetes.io/part-of": namespace, "pod-template-hash": "6d4b75cb6d" },
      name: `${owner}-${serial}`,
      namespace,
      ownerReferences: [
        { apiVersion: "apps/v1", blockOwnerDeletion: true, controller: true, kind, name: owner, uid: uid(0) },
      ],
      ...{ resourceVersion: `${serial}`, uid: uid(serial) },
    },
    spec: {
      containers: [
        {
          args: ["--listen=:8080", "--log-format=json"],
          env: times(10, (index) => ({
            name: `SETTING_${index}`,
            value: `https://service-${index}.${namespace}.svc:8443`,
          })),
          ...{ image, imagePullPolicy: "IfNotPresent", livenessProbe: probe, name: "main" },
          ports: [{ containerPort: 8080, name: "http", protocol: "TCP" }],
          ...{ readinessProbe: probe, resources },
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
          ...{
            terminationMessagePath: "/dev/termination-log",
            terminationMessagePolicy: "File",
            volumeMounts: [mount],
          },
        },
      ],
      ...{ dnsPolicy: "ClusterFirst", enableServiceLinks: true, nodeName, preemptionPolicy: "PreemptLowerPriority" },
      ...{ priority: 0, restartPolicy: "Always", schedulerName: "default-scheduler", securityContext: {} },
      ...{ serviceAccount: name, serviceAccountName: name, terminationGracePeriodSeconds: 30 },
      tolerations: ["not-ready", "unreachable"].map((key) => ({
        effect: "NoExecute",
        key: `node.kubernetes.io/${key}`,
        operator: "Exists",
        tolerationSeconds: 300,
      })),
      volumes: [{ name: mount.name, projected: { defaultMode: 420, sources } }],
      ...workload.spec,
    },
    status:
      nodeName === undefined
        ? PENDING
        : {
            conditions: ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"].map(
              (type) => ({ lastProbeTime: null, lastTransitionTime: SINCE, status: "True", type }),
            ),
            containerStatuses: [
              {
                ...{ allocatedResources: resources.requests, containerID: `containerd://${"9e".repeat(32)}`, image },
                ...{
                  imageID: `${image}@sha256:${"5d".repeat(32)}`,
                  lastState: {},
                  name: "main",
                  ready: true,
                  resources,
                },
                ...{ restartCount: 0, started: true, state: { running: { startedAt: SINCE } }, volumeMounts: [mount] },
              },
            ],
            ...{
              hostIP: address,
              hostIPs: [{ ip: address }],
              phase: "Running",
              podIP: address,
              podIPs: [{ ip: address }],
            },
            ...{ qosClass: "Burstable", startTime: SINCE },
          },
  };
}
