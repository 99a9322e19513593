/** Binds a plan's pods in an order that kube-scheduler could find by trying each again until it fits. */
import { labelOf } from "../model/labels.js";
import { memo } from "../model/memo.js";
import type { Pod, Spread } from "../model/pod.js";
import type { Population } from "./census.js";
import type { Fault, Refusal } from "./fault.js";
import { lastingRefusal } from "./filter.js";
import type { Host } from "./host.js";
import type { Layout } from "./layout.js";
import { affinityRefusal, companions, hasAffinityKeys, isFirstOfItsKind } from "./rules/affinity.js";
import { isCounted, peers, scopeOf, skewRefusal } from "./rules/spread.js";
import { adjust } from "./tally.js";

export interface Binding {
  readonly pod: Pod;
  readonly host: Host;
}

export function bindAll(layout: Layout, bindings: readonly Binding[]): Fault[] {
  const faults: Fault[] = [];
  const bound: Binding[] = [];
  const refuse = ({ pod, host }: Binding, refusal: Refusal | undefined): void => {
    if (refusal) faults.push({ ...refusal, pod: pod.id, node: host.name });
  };
  const bind = (binding: Binding): void => {
    const refusal = lastingRefusal(layout, binding.pod, binding.host);
    refuse(binding, refusal);
    if (refusal) return;
    layout.bind(binding.pod, binding.host);
    bound.push(binding);
  };

  const seekers = bindings.filter(({ pod }) => pod.shape.affinity.length > 0);
  const founders = new Set(
    seekers.filter(({ pod, host }) => isFirstOfItsKind(layout, pod) && hasAffinityKeys(pod, host)),
  );
  for (const binding of bindings) if (binding.pod.shape.affinity.length === 0) bind(binding);
  for (const binding of bindSeekers(layout, seekers, founders, bind)) {
    refuse(binding, affinityRefusal(layout, binding.pod, binding.host));
  }
  checkSpreads(layout, bound, refuse);
  return faults;
}

/**
 * Binds the pods with required affinity as their companions appear, and gives those left over. Of the `founders`,
 * which could have been bound before any other, one of each kind needs no companion.
 */
function bindSeekers(
  layout: Layout,
  seekers: readonly Binding[],
  founders: ReadonlySet<Binding>,
  bind: (binding: Binding) => void,
): readonly Binding[] {
  const founded = new Set<Population>();
  const hasCompanion = ({ pod, host }: Binding): boolean =>
    pod.shape.affinity.every(({ topologyKey }) => companions(layout, pod).members.beside(host, topologyKey) > 0);
  const founds = (binding: Binding): boolean => {
    const kind = companions(layout, binding.pod);
    if (!founders.has(binding) || founded.has(kind)) return false;
    founded.add(kind);
    return true;
  };
  let waiting = seekers;
  const pass = (ready: (binding: Binding) => boolean): boolean => {
    const before = waiting.length;
    waiting = waiting.filter((binding) => {
      if (!ready(binding)) return true;
      bind(binding);
      return false;
    });
    return waiting.length < before;
  };
  while (pass(hasCompanion) || pass((binding) => hasCompanion(binding) || founds(binding)));
  return waiting;
}

/**
 * Tests each spread on the finished layout. New pods that it counts, but that are not held to it themselves, can
 * come afterwards, so they don't count against the pod's own domain.
 */
function checkSpreads(
  layout: Layout,
  bound: readonly Binding[],
  refuse: (binding: Binding, refusal?: Refusal) => void,
): void {
  const latecomers = new Map<Population, Map<string, Map<string, number>>>();
  const refused = new Map<Population, Map<string, number>>();
  for (const binding of skewedOf(layout, bound)) {
    const { shape } = binding.pod;
    for (const spread of shape.spreads) {
      if (!skewRefusal(layout, shape, spread, binding.host, 0)) continue;
      const population = peers(layout, shape, spread);
      const scope = `${spread.maxSkew} ${scopeOf(shape, spread)}`;
      const late = memo(
        memo(latecomers, population, () => new Map()),
        scope,
        () => countLatecomers(layout, bound, binding.pod, spread),
      );
      const domain = labelOf(binding.host.labels, spread.topologyKey) ?? "";
      // Only as many pods are refused as the domain is over.
      const gone = memo(refused, population, () => new Map());
      const place = `${domain} ${scope}`;
      const refusal = skewRefusal(
        layout,
        shape,
        spread,
        binding.host,
        -(late.get(domain) ?? 0) - (gone.get(place) ?? 0),
      );
      if (!refusal) continue;
      if (layout.census.includes(population, shape)) adjust(gone, place, 1);
      refuse(binding, refusal);
      break;
    }
  }
}

/** Those with a spread that the finished layout is over. Replicas on one node share the verdict. */
function skewedOf(layout: Layout, bound: readonly Binding[]): Binding[] {
  let isSkewed = false;
  return bound.filter(({ pod: { shape }, host }, index) => {
    const last = bound[index - 1];
    if (last?.pod.shape !== shape || last.host !== host)
      isSkewed = shape.spreads.some((spread) => skewRefusal(layout, shape, spread, host, 0));
    return isSkewed;
  });
}

function countLatecomers(
  layout: Layout,
  bound: readonly Binding[],
  { shape }: Pod,
  spread: Spread,
): Map<string, number> {
  const population = peers(layout, shape, spread);
  const scope = scopeOf(shape, spread);
  const counts = new Map<string, number>();
  for (const { pod, host } of bound) {
    if (!layout.census.includes(population, pod.shape) || !isCounted(shape, spread, host.labels, host.taints)) continue;
    const isHeld = pod.shape.spreads.some(
      (own) =>
        own.maxSkew <= spread.maxSkew &&
        peers(layout, pod.shape, own) === population &&
        scopeOf(pod.shape, own) === scope,
    );
    if (!isHeld) adjust(counts, labelOf(host.labels, spread.topologyKey), 1);
  }
  return counts;
}
