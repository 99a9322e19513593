import * as z from "zod";
import type { PodShape } from "../../model/pod.js";
import { annotations, labelMap, readObject } from "../object.js";
import { type Admission, admit } from "./admission.js";
import { shapeOf } from "./shape.js";
import { podSpec } from "./spec.js";

export const podTemplate = z.object({
  metadata: z.object({ labels: labelMap.default({}), annotations }).prefault({}),
  spec: podSpec,
});
export type PodTemplate = z.output<typeof podTemplate>;

/** The shape of the pods that a template would make. */
export function templateShape({ metadata, spec }: PodTemplate, namespace: string, admission: Admission): PodShape {
  return shapeOf(namespace, metadata.labels, admit(spec, namespace, admission));
}

export function readPodTemplate(raw: unknown, namespace: string, admission: Admission): PodShape {
  return templateShape(readObject(podTemplate, raw, "pod template"), namespace, admission);
}
