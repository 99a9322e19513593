/** What is read of a Pod, and which of those fields replicas have in common. */
import * as z from "zod";
import { address, annotations, conditions, labelMap, list, ownerReferences, requested, text, time } from "../object.js";
import { podSpec } from "./spec.js";

const containerStatuses = list(
  z.object({
    name: text,
    allocatedResources: requested.optional(),
    resources: z.object({ requests: requested.optional() }).optional(),
  }),
);

export const podObject = z.object({
  metadata: address.extend({
    labels: labelMap.default({}),
    annotations,
    ownerReferences,
    creationTimestamp: time.optional(),
    generation: z.int().optional(),
  }),
  spec: podSpec,
  status: z
    .object({
      phase: text.optional(),
      conditions,
      startTime: time.optional(),
      nominatedNodeName: text.optional(),
      resize: text.optional(),
      resourceClaimStatuses: z.array(z.object({ name: text, resourceClaimName: text.optional() })).optional(),
      extendedResourceClaimStatus: z.object({ resourceClaimName: text }).optional(),
      allocatedResources: requested.optional(),
      resources: z.object({ requests: requested.optional() }).optional(),
      containerStatuses,
      initContainerStatuses: containerStatuses,
    })
    .prefault({}),
});
export type ParsedPod = z.output<typeof podObject>;

const { metadata, status } = podObject.shape;
const OF_TEMPLATE = { labels: true, ownerReferences: true } as const;
const OF_INSTANCE = { nodeName: true, volumes: true } as const;
const OF_ALLOCATION = {
  resize: true,
  allocatedResources: true,
  resources: true,
  containerStatuses: true,
  initContainerStatuses: true,
} as const;

/** The fields in which replicas most often agree. With `ownFields`, they are all of `podObject`. */
export const commonFields = z.object({
  metadata: metadata.pick({ ...OF_TEMPLATE, namespace: true }),
  spec: podSpec.omit(OF_INSTANCE),
  status: status
    .unwrap()
    .pick(OF_ALLOCATION)
    .extend({ conditions: list(conditions.unwrap().element.pick({ type: true, reason: true })) }),
});
export type CommonFields = z.output<typeof commonFields>;

/** The fields that are read from every pod. */
export const ownFields = z.object({
  metadata: metadata.omit(OF_TEMPLATE),
  spec: podSpec.pick(OF_INSTANCE),
  status: status.unwrap().omit(OF_ALLOCATION).prefault({}),
});
export type OwnFields = z.output<typeof ownFields>;
