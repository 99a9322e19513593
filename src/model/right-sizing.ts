/** What containers use, and what they should request. Amounts are millicores and bytes. */
import type { ScalingTargets } from "./autoscaler.js";
import type { Resources } from "./resources.js";

export const SIZED_RESOURCES = ["cpu", "memory"] as const;
export type SizedResource = (typeof SIZED_RESOURCES)[number];

/** Of a container's busiest replica, oldest first. NaN is a time with no sample. */
export interface ContainerUsage {
  /** The mean over each five minutes. */
  readonly cpu: ArrayLike<number>;
  /** The peak of each hour. */
  readonly memory: ArrayLike<number>;
  /** The ids of the pods in which it was killed for want of memory. */
  readonly oomKilledIn: readonly string[];
}

export interface SizedContainer {
  readonly name: string;
  /** It is an init container that keeps running. */
  readonly isSidecar: boolean;
  /** A webhook added it, so no patch of its workload reaches it. */
  readonly isInjected: boolean;
  readonly requests: Resources;
  readonly limits: Resources;
  /** A pod that runs now shows that it was killed for want of memory. */
  readonly oomKilled: boolean;
  readonly usage?: ContainerUsage;
  /** What a VerticalPodAutoscaler recommends, where it has watched for long enough. */
  readonly vpaTarget?: Resources;
}

/** A Deployment, StatefulSet or DaemonSet, as its newest pod shows it. */
export interface SizedWorkload {
  /** Such as `Deployment shop/web`. */
  readonly name: string;
  readonly containers: readonly SizedContainer[];
  /** What that pod requests in all, and the least that it could, for its init containers. */
  readonly requests: Resources;
  readonly floor: Resources;
  readonly autoscaler?: ScalingTargets;
}

/** Why a request is raised, lowered or kept. */
export type SizingVerdict =
  "oom-killed" | "too-low" | "too-high" | "right" | "too-little-data" | "autoscaled" | "injected";

export interface RequestAdvice {
  readonly container: string;
  readonly resource: SizedResource;
  readonly request: number;
  /** CPU at its 95th percentile, and memory at its peak. Absent where only a VerticalPodAutoscaler tells of it. */
  readonly used?: number;
  readonly recommended: number;
  /** Set where the limit has to rise too. No limit is ever lowered. */
  readonly limit?: number;
  readonly verdict: SizingVerdict;
}

/** For `kubectl patch`. */
export interface WorkloadPatch {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly type: "strategic" | "json";
  readonly patch: object;
}

export interface WorkloadAdvice {
  readonly workload: string;
  readonly pods: number;
  readonly requests: readonly RequestAdvice[];
  /** Its pods' requests equal their limits today, and will not, so their QoS class falls to Burstable. */
  readonly losesGuarantee: boolean;
  readonly patches: readonly WorkloadPatch[];
  /** Its part of the saving, by what each resource is worth in its pools. An estimate, negative where it costs more. */
  readonly savingPerHour: number;
}

export interface RightSizing {
  /** After every move, with the recommended requests. */
  readonly pricePerHour: number;
  /** Beyond what the moves alone save. */
  readonly savingPerHour: number;
  readonly billSavingPerHour: number;
  readonly nodes: number;
  /** False if the search was stopped early. */
  readonly complete: boolean;
  /** The pods that no node could hold at their recommended size. They are not in the price. */
  readonly unplaced: readonly string[];
  /** The largest saving first. */
  readonly workloads: readonly WorkloadAdvice[];
}
