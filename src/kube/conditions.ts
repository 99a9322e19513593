export interface Condition {
  readonly type: string;
  readonly status: "True" | "False" | "Unknown";
  readonly reason?: string;
  readonly message?: string;
  readonly observedGeneration?: number;
  readonly lastTransitionTime?: string;
}

type Conditions = readonly Condition[];

/** RFC 3339 in whole seconds, as the API server stores times. */
export function timestamp(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, "Z");
}

export function findCondition(conditions: Conditions | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

export function isTrue(conditions: Conditions | undefined, type: string): boolean {
  return findCondition(conditions, type)?.status === "True";
}

/** Gives the same array if nothing changes, so that the caller can skip the write. The reason defaults to the type. */
export function setCondition(
  conditions: Conditions | undefined,
  { type, status, reason = type, message = "", observedGeneration }: Omit<Condition, "lastTransitionTime">,
  nowMs: number,
): Conditions {
  const all = conditions ?? [];
  const old = findCondition(all, type);
  const holds = old?.status === status;
  if (
    holds &&
    old.reason === reason &&
    (old.message ?? "") === message &&
    old.observedGeneration === observedGeneration
  ) {
    return all;
  }
  const lastTransitionTime = (holds && old.lastTransitionTime) || timestamp(nowMs);
  const next = {
    type,
    status,
    reason,
    message,
    lastTransitionTime,
    ...(observedGeneration ? { observedGeneration } : {}),
  };
  return old ? all.map((condition) => (condition === old ? next : condition)) : [...all, next];
}

/** Gives the same array if nothing changes. */
export function removeCondition(conditions: Conditions | undefined, type: string): Conditions {
  const all = conditions ?? [];
  return findCondition(all, type) ? all.filter((condition) => condition.type !== type) : all;
}
