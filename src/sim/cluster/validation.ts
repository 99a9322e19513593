import { ApiError, type KubeObject } from "../../kube/api.js";
import { isSameJson } from "../../model/same-json.js";
import type { NodeObject, PodObject, PodSpec } from "../objects.js";

const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;

/** Throws the 422 that a real API server would. */
export function validate(kind: string, after: KubeObject, before?: KubeObject): void {
  const fault = metadataFault(after, before) ?? specFault(kind, after, before);
  if (fault) throw new ApiError(422, `${kind} "${after.metadata.name}" is invalid: ${fault}`);
}

function metadataFault({ metadata }: KubeObject, before?: KubeObject): string | undefined {
  const had = before?.metadata.finalizers ?? [];
  if (metadata.deletionTimestamp && metadata.finalizers?.some((finalizer) => !had.includes(finalizer)))
    return "no new finalizers can be added if the object is being deleted";
  if (metadata.labels === before?.metadata.labels) return undefined;
  const bad = Object.entries(metadata.labels ?? {}).find(([, value]) => !LABEL_VALUE.test(value));
  return bad && `label ${bad[0]} has the invalid value "${bad[1]}"`;
}

function specFault(kind: string, after: KubeObject & { spec?: object }, before?: typeof after): string | undefined {
  if (after.spec === before?.spec) return undefined;
  if (kind === "Node") {
    const taints = (after as NodeObject).spec?.taints ?? [];
    const unique = new Set(taints.map(({ key, effect }) => `${key}:${effect}`));
    return unique.size < taints.length ? "taints must be unique by key and effect" : undefined;
  }
  if (!before) return undefined;
  if (kind === "NodeClaim") return isSameJson(after.spec, before.spec) ? undefined : "spec is immutable";
  return kind === "Pod" ? podSpecFault((after as PodObject).spec, (before as PodObject).spec) : undefined;
}

function podSpecFault(after: PodSpec, before: PodSpec): string | undefined {
  if (!before.tolerations?.every((old) => after.tolerations?.some((toleration) => isSameJson(toleration, old))))
    return "an existing toleration cannot be changed";
  const free = { tolerations: undefined, schedulingGates: undefined };
  return isSameJson({ ...after, ...free }, { ...before, ...free }) ? undefined : "spec is immutable";
}
