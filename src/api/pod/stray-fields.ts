import type { RawObject } from "../list.js";
import { valueAt } from "../schema/predicate.js";

/** The fields that change a plan most, by where they belong. */
const FIELDS = {
  workload: ["replicas", "parallelism"],
  template: [],
  pod: [
    ...["nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName"],
    ...["runtimeClassName", "initContainers", "resources"],
  ],
  affinity: ["nodeAffinity", "podAffinity", "podAntiAffinity"],
  container: ["resources"],
  resources: ["requests", "limits"],
} satisfies Record<string, string[]>;

const stem = (key: string): string => key.toLowerCase().replace(/[-_]|s$/g, "");
const STEMS: ReadonlySet<string> = new Set(Object.values(FIELDS).flat().map(stem));

/**
 * The paths at which one of those fields is misspelt or indented wrongly, in a pod or a workload. Other unknown fields
 * may be a newer Kubernetes', and are not told.
 */
export function strayFields(object: RawObject): string[] {
  const at = (path: string, own: readonly string[]): string[] =>
    Object.keys(valueAt(object, path.split(".")) ?? {})
      .filter((key) => !own.includes(key) && STEMS.has(stem(key)))
      .map((key) => `${path.replace(/\.(\d+)/, "[$1]")}.${key}`);
  const isPod = object.kind === "Pod";
  const spec = isPod ? "spec" : "spec.template.spec";
  const containers = ["initContainers", "containers"].flatMap((list) =>
    Object.keys(valueAt(object, [...spec.split("."), list]) ?? []).map((index) => `${spec}.${list}.${index}`),
  );
  return [
    ...(isPod ? [] : [...at("spec", FIELDS.workload), ...at("spec.template", FIELDS.template)]),
    ...at(spec, FIELDS.pod),
    ...at(`${spec}.affinity`, FIELDS.affinity),
    ...containers.flatMap((path) => [...at(path, FIELDS.container), ...at(`${path}.resources`, FIELDS.resources)]),
  ];
}
