/**
 * A generated cluster as Kubernetes objects. Every name and label key has the cluster's prefix, so that many share one
 * control plane without seeing each other.
 */
import { NODE_NAME_FIELD } from "../../src/model/pod.js";
import { formatResources } from "../../src/model/resources.js";

export function objectsOf(prefix: string) {
  const named = (name) => `${prefix}-${name}`;
  const key = (name) => `${prefix}.test/${name.split("/").pop()}`;
  const labels = (all) =>
    Object.fromEntries(
      Object.entries(all)
        .filter(([name]) => name !== NODE_NAME_FIELD)
        .map(([name, value]) => [key(name), value]),
    );
  const expressions = (selector) => ({ matchExpressions: selector.map((rule) => ({ ...rule, key: key(rule.key) })) });
  const podTerm = (term) => ({
    topologyKey: key(term.topologyKey),
    labelSelector: expressions(term.selector),
    namespaces: term.namespaces.map(named),
    namespaceSelector: term.namespaceSelector && expressions(term.namespaceSelector),
  });
  // A resource that only one node has holds a pod to it. Unlike a taint or a selector, it changes no spread's domains.
  const pin = (host) => `pin.test/${named(host.name)}`;

  return {
    namespace: (name, own) => ({ metadata: { name: named(name), labels: labels(own) } }),

    node: (host) => {
      const resources = formatResources({ ...host.allocatable, [pin(host)]: 1000 });
      return {
        metadata: { name: named(host.name), labels: labels(host.labels) },
        spec: { taints: host.taints },
        status: { capacity: resources, allocatable: resources },
      };
    },

    csiNode: (host) => ({
      metadata: { name: named(host.name) },
      spec: {
        drivers: Object.entries(host.volumeLimits).map(([name, count]) => ({
          name,
          nodeID: host.name,
          allocatable: { count },
        })),
      },
    }),

    volume: ({ driver, id }, { namespace, volumeTopology: [terms] }) => {
      const common = { accessModes: ["ReadWriteMany"], storageClassName: "" };
      return {
        volume: {
          metadata: { name: named(id) },
          spec: {
            ...common,
            capacity: { storage: "1Gi" },
            csi: { driver, volumeHandle: named(id) },
            claimRef: { namespace: named(namespace), name: id },
            nodeAffinity: terms && { required: { nodeSelectorTerms: terms.map(expressions) } },
          },
        },
        claim: {
          metadata: {
            name: id,
            namespace: named(namespace),
            annotations: { "pv.kubernetes.io/bind-completed": "yes" },
          },
          spec: { ...common, volumeName: named(id), resources: { requests: { storage: "1Gi" } } },
        },
      };
    },

    pod: ({ shape, volumes }, name, host, bound = false) => {
      const { pods: _, ...requests } = shape.requests;
      const resources = formatResources({ ...requests, [pin(host)]: 1 });
      const terms = (shape.nodeAffinity ?? [[]])
        .map((term) => [...shape.nodeSelector, ...term])
        .filter((term) => term.length > 0);
      const required = (rule, present) =>
        present ? { requiredDuringSchedulingIgnoredDuringExecution: rule } : undefined;
      return {
        metadata: { name, namespace: named(shape.namespace), labels: labels(shape.labels) },
        spec: {
          nodeName: bound ? named(host.name) : undefined,
          automountServiceAccountToken: false,
          tolerations: shape.tolerations,
          volumes: volumes.map(({ id }) => ({ name: id, persistentVolumeClaim: { claimName: id } })),
          containers: [
            {
              name: "main",
              image: "pause",
              resources: { requests: resources, limits: resources },
              ports: shape.hostPorts.map(({ ip, protocol, port }) => ({
                containerPort: port,
                hostPort: port,
                hostIP: ip,
                protocol,
              })),
            },
          ],
          affinity: {
            nodeAffinity: required({ nodeSelectorTerms: terms.map(expressions) }, terms.length > 0),
            podAffinity: required(shape.affinity.map(podTerm), shape.affinity.length > 0),
            podAntiAffinity: required(shape.antiAffinity.map(podTerm), shape.antiAffinity.length > 0),
          },
          topologySpreadConstraints: shape.spreads.map((spread) => ({
            topologyKey: key(spread.topologyKey),
            labelSelector: expressions(spread.selector),
            maxSkew: spread.maxSkew,
            minDomains: spread.minDomains,
            whenUnsatisfiable: "DoNotSchedule",
            nodeAffinityPolicy: spread.honorsNodeAffinity ? "Honor" : "Ignore",
            nodeTaintsPolicy: spread.honorsTaints ? "Honor" : "Ignore",
          })),
        },
      };
    },
  };
}
