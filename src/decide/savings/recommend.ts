/** Recommends a workload's requests from what its containers have used, and writes the patches. */
import type { ScalingMetric } from "../../model/autoscaler.js";
import { formatQuantity, MIB } from "../../model/quantity.js";
import { amountOf } from "../../model/resources.js";
import {
  type RequestAdvice,
  SIZED_RESOURCES,
  type SizedContainer,
  type SizedResource,
  type SizedWorkload,
  type WorkloadAdvice,
  type WorkloadPatch,
} from "../../model/right-sizing.js";
import { total } from "../disruption/candidate.js";

const HOURS_A_DAY = 24;
const CPU_SAMPLES_A_DAY = 288;
/** A day of samples may lack a few, for restarts and rollouts. */
const LEAST_DAYS = 0.95;

const CPU = { quantile: 0.95, halfLifeDays: 3 };
const MEMORY = {
  /** The usual level is this quantile of the hours' peaks. */
  usual: 0.75,
  /** The margin over it grows by twice the share by which the level has moved from day to day. */
  leastMargin: 1.15,
  mostMargin: 1.3,
  perDrift: 2,
  /** With fewer days than this the drift is unknown, so the margin is the most and every spike is covered. */
  driftDays: 3,
  /** The request covers this share of the hours' peaks in any case. Rarer spikes are left to the limit. */
  covered: 0.98,
  limitMargin: 1.15,
  afterKill: 1.25,
};
/** Each resource is rounded up to its step, and is never less than its least. */
const UNITS = { cpu: { step: 5, least: 10 }, memory: { step: MIB, least: 32 * MIB } };
/** A smaller change isn't worth a rollout. */
const LEAST_CHANGE = 0.1;

/** What a container needs, and what it used. `level` is the use that a request should never be under. */
interface Need {
  readonly amount: number;
  readonly level?: number;
  readonly used?: number;
}

/** The 95th percentile, in which a sample counts for half as much with each three days of age. */
export function cpuNeedOf(samples: ArrayLike<number>): Need | undefined {
  const weighted = Array.from(samples, (value, index) => ({
    value,
    weight: 2 ** (index / CPU_SAMPLES_A_DAY / CPU.halfLifeDays),
  })).filter(({ value }) => !Number.isNaN(value));
  if (weighted.length < LEAST_DAYS * CPU_SAMPLES_A_DAY) return undefined;
  let left = CPU.quantile * total(weighted, ({ weight }) => weight);
  const found = weighted
    .sort((a, b) => a.value - b.value)
    .find(({ weight }) => {
      left -= weight;
      return left <= 0;
    });
  return found && { amount: found.value, used: found.value };
}

/** Memory mostly outgrows a request by moving to a new level, so the margin goes on the level and not on the spikes. */
export function memoryNeedOf(samples: ArrayLike<number>): Need | undefined {
  const peaks = Array.from(samples).filter((value) => !Number.isNaN(value));
  if (peaks.length < LEAST_DAYS * HOURS_A_DAY) return undefined;
  const days = Array.from({ length: Math.floor(peaks.length / HOURS_A_DAY) }, (_, day) =>
    quantileOf(peaks.slice(peaks.length - (day + 1) * HOURS_A_DAY, peaks.length - day * HOURS_A_DAY), 0.5),
  );
  const isKnown = days.length >= MEMORY.driftDays;
  const drift = isKnown ? 1 - Math.min(...days) / Math.max(...days) || 0 : Infinity;
  const margin = Math.min(MEMORY.leastMargin + MEMORY.perDrift * drift, MEMORY.mostMargin);
  const usual = Math.max(quantileOf(peaks, MEMORY.usual), quantileOf(peaks.slice(-HOURS_A_DAY), MEMORY.usual));
  const level = quantileOf(peaks, isKnown ? MEMORY.covered : 1);
  return { amount: Math.max(usual * margin, level), level, used: Math.max(...peaks) };
}

function quantileOf(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(Math.floor(share * values.length), values.length - 1)] ?? 0;
}

export function adviceFor(workload: SizedWorkload): Omit<WorkloadAdvice, "pods" | "savingPerHour"> {
  const { containers, autoscaler } = workload;
  const requests = containers.flatMap((container) =>
    SIZED_RESOURCES.map((resource) => {
      const advice = requestAdvice(container, resource);
      const scalesBy = autoscaler?.metrics.some((metric) => bearsOn(metric, advice));
      if (advice.recommended === advice.request && advice.limit === undefined) return advice;
      if (container.isInjected) return kept(advice, "injected");
      // A lower request would raise the share that is used, and the autoscaler would answer with more replicas.
      return scalesBy && advice.verdict === "too-high" ? kept(advice, "autoscaled") : advice;
    }),
  );
  const isGuaranteed = (requestOf: (advice: RequestAdvice) => number, raised: boolean): boolean =>
    requests.every((advice) => {
      const { limits = {} } = containers.find(({ name }) => name === advice.container) ?? {};
      return requestOf(advice) === ((raised ? advice.limit : undefined) ?? limits[advice.resource]);
    });
  return {
    workload: workload.name,
    requests,
    losesGuarantee:
      isGuaranteed(({ request }) => request, false) && !isGuaranteed(({ recommended }) => recommended, true),
    patches: [...workloadPatch(workload, requests), ...autoscalerPatch(workload, requests)],
  };
}

function bearsOn({ name, container, utilization }: ScalingMetric, advice: RequestAdvice): boolean {
  return utilization !== undefined && name === advice.resource && (container ?? advice.container) === advice.container;
}

function kept(advice: RequestAdvice, verdict: RequestAdvice["verdict"]): RequestAdvice {
  return { ...advice, recommended: advice.request, limit: undefined, verdict };
}

function requestAdvice(container: SizedContainer, resource: SizedResource): RequestAdvice {
  const { usage, limits } = container;
  const request = amountOf(container.requests, resource);
  const need = needOf(container, resource);
  const base = { container: container.name, resource, request, used: need?.used, recommended: request };
  const limit = limits[resource] ?? Infinity;
  if (resource === "memory" && (container.oomKilled || usage?.oomKilledIn.length)) {
    const recommended = Math.max(afterKill(container, need), request);
    return { ...base, recommended, limit: recommended > limit ? recommended : undefined, verdict: "oom-killed" };
  }
  if (!need) return { ...base, verdict: "too-little-data" };
  // No container uses more CPU than its limit, so a request over that would buy nothing.
  const wanted = Math.min(roundedUp(resource, need.amount), resource === "cpu" ? limit : Infinity);
  const isRight = Math.abs(wanted - request) <= LEAST_CHANGE * request && request >= (need.level ?? 0);
  if (isRight) return { ...base, verdict: "right" };
  return {
    ...base,
    recommended: wanted,
    limit: wanted > limit ? Math.max(wanted, roundedUp(resource, (need.used ?? 0) * MEMORY.limitMargin)) : undefined,
    verdict: wanted > request ? "too-low" : "too-high",
  };
}

/** Prometheus' samples come first, and a VerticalPodAutoscaler's target where there are too few. */
function needOf({ usage, vpaTarget }: SizedContainer, resource: SizedResource): Need | undefined {
  const target = vpaTarget?.[resource];
  const measured = usage && (resource === "cpu" ? cpuNeedOf(usage.cpu) : memoryNeedOf(usage.memory));
  return measured ?? (target === undefined ? undefined : { amount: target });
}

/** A scrape seldom sees the spike that killed a container. Where a pod of today's size was killed, that reached its limit. */
function afterKill({ oomKilled, limits, requests }: SizedContainer, need: Need | undefined): number {
  const reached = Math.max(need?.used ?? 0, oomKilled ? (limits.memory ?? amountOf(requests, "memory")) : 0);
  return roundedUp("memory", Math.max(reached * MEMORY.afterKill, need?.amount ?? 0));
}

function roundedUp(resource: SizedResource, amount: number): number {
  const { step, least } = UNITS[resource];
  return Math.max(Math.ceil(amount / step) * step, least);
}

function workloadPatch(
  { name: workload, containers }: SizedWorkload,
  advice: readonly RequestAdvice[],
): WorkloadPatch[] {
  const patchOf = ({ name }: SizedContainer): object[] => {
    const own = advice.filter(({ container, request, recommended }) => container === name && recommended !== request);
    const amounts = (field: "recommended" | "limit"): object | undefined => {
      const entries = own.flatMap(({ resource, [field]: amount }) =>
        amount ? [[resource, formatQuantity(resource, amount)]] : [],
      );
      return entries.length > 0 ? Object.fromEntries(entries) : undefined;
    };
    return own.length > 0 ? [{ name, resources: { requests: amounts("recommended"), limits: amounts("limit") } }] : [];
  };
  const lists = Object.entries({
    containers: containers.filter(({ isSidecar }) => !isSidecar).flatMap(patchOf),
    initContainers: containers.filter(({ isSidecar }) => isSidecar).flatMap(patchOf),
  }).filter(([, list]) => list.length > 0);
  const [kind = "", namespace = "", name = ""] = workload.split(/[ /]/);
  const patch = { spec: { template: { spec: Object.fromEntries(lists) } } };
  return lists.length > 0 ? [{ kind, namespace, name, type: "strategic", patch }] : [];
}

/** A higher request would make the autoscaler scale later. Its target falls by as much, so that it scales at the same use. */
function autoscalerPatch({ autoscaler }: SizedWorkload, advice: readonly RequestAdvice[]): WorkloadPatch[] {
  const patch = (autoscaler?.metrics ?? []).flatMap((metric) => {
    const own = advice.filter((each) => bearsOn(metric, each));
    const [before, after] = [total(own, ({ request }) => request), total(own, ({ recommended }) => recommended)];
    const value = Math.max(Math.round(((metric.utilization ?? 0) * before) / after), 1);
    if (!metric.path || before === 0 || before === after || value === metric.utilization) return [];
    return [
      { op: "test", path: metric.path, value: metric.utilization },
      { op: "replace", path: metric.path, value },
    ];
  });
  if (!autoscaler || patch.length === 0) return [];
  const { namespace, name } = autoscaler;
  const version = patch[0]?.path.startsWith("/spec/metrics") ? "v2" : "v1";
  return [{ kind: `HorizontalPodAutoscaler.${version}.autoscaling`, namespace, name, type: "json", patch }];
}
