import { refusal } from "../../check/filter.js";
import type { Host } from "../../check/host.js";
import type { Layout } from "../../check/layout.js";
import type { Pod, PodShape } from "../../model/pod.js";
import { amountOf } from "../../model/resources.js";
import { tolerates } from "../../model/taint.js";

/** The weights of kube-scheduler's default profile, where free room has 1. */
const PREFERENCE_WEIGHT = 2;
const TAINT_WEIGHT = 3;

const wishes = new WeakMap<PodShape, PodShape[]>();

/** Like the default scheduler, it likes empty nodes and those that meet the pod's preferences. */
export function score(layout: Layout, pod: Pod, host: Host): number {
  const { requests, tolerations } = pod.shape;
  const free = (name: string): number =>
    1 - (amountOf(host.used, name) + amountOf(requests, name)) / (amountOf(host.allocatable, name) || 1);
  const shunned = host.taints.some((taint) => !tolerates(tolerations, taint));
  const met = wishesOf(pod.shape).filter((shape) => !refusal(layout, { ...pod, shape }, host));
  return (free("cpu") + free("memory")) / 2 + PREFERENCE_WEIGHT * met.length - (shunned ? TAINT_WEIGHT : 0);
}

/** The shape once for each of its preferences, with that one as a hard rule. */
function wishesOf(shape: PodShape): PodShape[] {
  const { nodeAffinity, affinity, antiAffinity, spreads } = shape.preferences;
  const shapes = wishes.get(shape) ?? [
    ...nodeAffinity.map(({ term }) => ({ ...shape, nodeSelector: term })),
    ...affinity.map(({ term }) => ({ ...shape, affinity: [term] })),
    ...antiAffinity.map(({ term }) => ({ ...shape, antiAffinity: [term] })),
    ...spreads.map((spread) => ({ ...shape, spreads: [spread] })),
  ];
  wishes.set(shape, shapes);
  return shapes;
}
