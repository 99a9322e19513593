import { parseQuantity } from "../model/quantity.js";
import { amountOf, type Resources, sum } from "../model/resources.js";

/** Quantities by resource, or thresholds by signal, as a kubelet configuration spells them. */
type Spelt = Readonly<Record<string, string>>;

/** The kubelet settings that take room from pods. */
export interface KubeletOverhead {
  readonly kubeReserved?: Spelt;
  readonly systemReserved?: Spelt;
  readonly evictionHard?: Spelt;
}

/** Each tier takes `rate` of the part between the last tier's end and `upTo`. */
export type Tiers = readonly (readonly [upTo: number, rate: number])[];

const EVICTION_SIGNALS = { memory: "memory.available", "ephemeral-storage": "nodefs.available" } as const;

/** A sliding-scale reservation. Pass `Math.floor` as `round` where each tier is rounded by itself. */
export function tiered(amount: number, tiers: Tiers, round = (share: number): number => share): number {
  let total = 0;
  let from = 0;
  for (const [upTo, rate] of tiers) {
    total += round(Math.max(Math.min(amount, upTo) - from, 0) * rate);
    from = upTo;
  }
  return total;
}

/** In millicores: 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest. */
export function standardReservedCpu(cores: number): number {
  const tiers: Tiers = [
    [1000, 0.06],
    [2000, 0.01],
    [4000, 0.005],
    [Number.POSITIVE_INFINITY, 0.0025],
  ];
  return tiered(cores * 1000, tiers, Math.floor);
}

/** In MiB. */
export function standardReservedMemory(pods: number): number {
  return 11 * pods + 255;
}

/** What the kernel and hypervisor are estimated to leave of `memory`, in its own unit. */
export function usableMemory(memory: number, overheadShare: number): number {
  return memory - Math.ceil(memory * overheadShare);
}

export function limitPodsPerCore(pods: number, cores: number, podsPerCore = 0): number {
  return podsPerCore > 0 ? Math.min(pods, podsPerCore * cores) : pods;
}

/** A threshold such as `500Mi` or `5%` in bytes, or undefined if it is neither. The kubelet reads 100% as off. */
function evictionThreshold(capacity: number, threshold: string): number | undefined {
  const percent = /^(\d+(?:\.\d*)?|\.\d+)%$/.exec(threshold)?.[1];
  if (percent === undefined) return parseQuantity("memory", threshold);
  return Number(percent) > 100 ? undefined : Math.ceil((capacity / 100) * (Number(percent) % 100));
}

/**
 * Capacity less the reservations and the hard eviction thresholds. A user's value replaces the cloud's default for
 * its own key only. One that doesn't parse is passed over, so check them first with `overheadProblem`.
 */
export function allocatableOf(
  capacity: Resources,
  defaults: { readonly kubeReserved: Resources; readonly eviction: Resources },
  { kubeReserved, systemReserved, evictionHard = {} }: KubeletOverhead = {},
): Resources {
  const eviction = { ...defaults.eviction };
  for (const [resource, signal] of Object.entries(EVICTION_SIGNALS)) {
    const threshold = evictionHard[signal];
    if (threshold !== undefined) eviction[resource] = evictionThreshold(amountOf(capacity, resource), threshold) ?? 0;
  }
  const taken = sum([{ ...defaults.kubeReserved, ...amounts(kubeReserved) }, amounts(systemReserved), eviction]);
  const allocatable = { ...capacity };
  for (const name in taken)
    if (name in capacity) allocatable[name] = Math.max(amountOf(capacity, name) - amountOf(taken, name), 0);
  return allocatable;
}

/** What is wrong with the first bad value, starting with its field: `evictionHard["memory.available"] is …`. */
export function overheadProblem(kubelet: KubeletOverhead & { readonly evictionSoft?: Spelt }): string | undefined {
  for (const field of ["kubeReserved", "systemReserved", "evictionHard", "evictionSoft"] as const) {
    const isThreshold = field.startsWith("eviction");
    for (const [key, value] of Object.entries(kubelet[field] ?? {})) {
      if (((isThreshold ? evictionThreshold(1, value) : parseQuantity(key, value)) ?? -1) >= 0) continue;
      const wanted = isThreshold ? "a quantity or a percentage up to 100%" : "a quantity";
      return `${field}[${JSON.stringify(key)}] is ${JSON.stringify(value)}, but must be ${wanted} that is not negative`;
    }
  }
  return undefined;
}

function amounts(spelt: Spelt = {}): Resources {
  return Object.fromEntries(Object.entries(spelt).map(([name, value]) => [name, parseQuantity(name, value) ?? 0]));
}
