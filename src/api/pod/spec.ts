/** The parts of a pod's spec that bear on where it can run. Commands and environments are never read. */
import * as z from "zod";
import { count, labelMap, labelText, list, requested, text } from "../object.js";
import { labelSelector, nodeTerm, nodeTerms } from "../selector.js";
import { claimSpec, diskSources } from "../storage/records.js";

const port = count.max(65535);
const resources = z.object({ requests: requested.optional(), limits: requested.optional() });

const container = z.object({
  name: text.optional(),
  resources: resources.optional(),
  restartPolicy: text.optional(),
  ports: list(
    z.object({
      containerPort: port.optional(),
      hostPort: port.optional(),
      hostIP: text.optional(),
      protocol: z.enum(["TCP", "UDP", "SCTP", ""]).optional(),
    }),
  ),
});
export type ContainerSpec = z.output<typeof container>;

export const tolerations = list(
  z.object({
    key: text.optional(),
    operator: z.enum(["Equal", "Exists", "Gt", "Lt", ""]).optional(),
    value: labelText.optional(),
    effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute", ""]).optional(),
  }),
);

const weight = z.int().min(1).max(100);

const affinityTerm = z.object({
  topologyKey: text.min(1),
  labelSelector: labelSelector.optional(),
  namespaces: list(text),
  namespaceSelector: labelSelector.optional(),
  matchLabelKeys: list(text),
  mismatchLabelKeys: list(text),
});
export type AffinityTermSpec = z.output<typeof affinityTerm>;

const podAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: list(affinityTerm),
  preferredDuringSchedulingIgnoredDuringExecution: list(z.object({ weight, podAffinityTerm: affinityTerm })),
});

const policy = z.enum(["Honor", "Ignore"]);

const spread = z.object({
  topologyKey: text.min(1),
  maxSkew: z.int().min(1),
  whenUnsatisfiable: z.enum(["DoNotSchedule", "ScheduleAnyway"]).default("DoNotSchedule"),
  labelSelector: labelSelector.optional(),
  matchLabelKeys: list(text),
  minDomains: z.int().min(1).default(1),
  nodeAffinityPolicy: policy.default("Honor"),
  nodeTaintsPolicy: policy.default("Ignore"),
});
export type SpreadSpec = z.output<typeof spread>;

const volume = diskSources.extend({
  name: text.default(""),
  persistentVolumeClaim: z.object({ claimName: text.min(1) }).optional(),
  ephemeral: z.object({ volumeClaimTemplate: z.object({ spec: claimSpec.prefault({}) }) }).optional(),
  hostPath: z.object({}).optional(),
  emptyDir: z.object({ medium: text.optional() }).optional(),
});

export const podSpec = z.object({
  containers: z.array(container).min(1),
  initContainers: list(container),
  resources: resources.optional(),
  overhead: requested.optional(),
  resourceClaims: list(
    z.object({ name: text, resourceClaimName: text.optional(), resourceClaimTemplateName: text.optional() }),
  ),
  nodeName: text.optional(),
  nodeSelector: labelMap.optional(),
  affinity: z
    .object({
      nodeAffinity: z
        .object({
          requiredDuringSchedulingIgnoredDuringExecution: nodeTerms.optional(),
          preferredDuringSchedulingIgnoredDuringExecution: list(z.object({ weight, preference: nodeTerm })),
        })
        .optional(),
      podAffinity: podAffinity.optional(),
      podAntiAffinity: podAffinity.optional(),
    })
    .optional(),
  topologySpreadConstraints: list(spread),
  tolerations,
  hostNetwork: z.boolean().optional(),
  priority: z.int().optional(),
  schedulerName: text.optional(),
  priorityClassName: text.optional(),
  runtimeClassName: text.optional(),
  schedulingGates: list(z.object({})),
  terminationGracePeriodSeconds: z.int().default(30),
  volumes: list(volume),
});
export type ParsedPodSpec = z.output<typeof podSpec>;
