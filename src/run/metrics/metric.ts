export interface Metric {
  readonly type: "counter" | "gauge" | "histogram" | "summary";
  readonly labels: readonly string[];
  readonly help: string;
}

export function metric<const Type extends Metric["type"]>(
  type: Type,
  labels: string,
  help: string,
): Metric & { type: Type } {
  return { type, labels: labels.split(" ").filter(Boolean), help };
}
