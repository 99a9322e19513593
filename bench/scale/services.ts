/** Seeded services of assorted sizes. One in four spreads over zones, and one in eight keeps a pod to a node. */
import { ZONE } from "../../src/model/labels.js";
import { seededRandom } from "../../src/model/random.js";
import { onePerNode } from "../../test/objects.js";
import type { Workload } from "../savings/objects.js";

export const ZONES = ["us-east-1a", "us-east-1b", "us-east-1c"];

export function services(prefix: string, count: number): Workload[] {
  const random = seededRandom(count);
  const pick = (choices: readonly number[]): number => choices[Math.floor(random() * choices.length)] as number;
  return Array.from({ length: count }, (_, index) => {
    const name = `${prefix}-${index}`;
    const labelSelector = { matchLabels: { app: name } };
    const spread = {
      topologySpreadConstraints: [{ maxSkew: 2, topologyKey: ZONE, whenUnsatisfiable: "DoNotSchedule", labelSelector }],
    };
    const cpu = pick([100, 250, 500, 500, 1000, 1000, 2000]);
    const spec = [onePerNode(name), spread, spread][index % 8];
    return { kind: "ReplicaSet", namespace: "default", name, cpu, memory: cpu * pick([1, 2, 4, 8]), spec };
  });
}

/** What a pool may buy. */
export function requirements(more: Record<string, string[]> = {}): object[] {
  const allowed = {
    "karpenter.sh/capacity-type": ["on-demand"],
    "kubernetes.io/arch": ["amd64"],
    [ZONE]: ZONES,
    ...more,
  };
  return Object.entries(allowed).map(([key, values]) => ({ key, operator: "In", values }));
}
