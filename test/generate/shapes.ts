import { ARCH, CAPACITY_TYPE, HOSTNAME, ZONE } from "../../src/model/labels.js";
import type { AffinityTerm, PodShape, Spread } from "../../src/model/pod.js";
import { type Requirement, selectorOf } from "../../src/model/requirement.js";
import { shape, ZONES } from "../build.js";
import type { Dice } from "./dice.js";

export const GPU = "nvidia.com/gpu";
export const TEAM = "example.com/team";
export const DEDICATED = { key: "dedicated", value: "batch", effect: "NoSchedule" } as const;
export const APPS = ["app-0", "app-1", "app-2", "app-3", "app-4", "app-5"];

export function nodeRequirement(d: Dice): Requirement {
  return d.pick<Requirement>([
    { key: ZONE, operator: d.pick(["In", "NotIn"]), values: [d.pick(ZONES)] },
    { key: ZONE, operator: "In", values: d.shuffle(ZONES).slice(0, 2) },
    { key: ARCH, operator: "In", values: [d.pick(["amd64", "amd64", "arm64"])] },
    { key: CAPACITY_TYPE, operator: "In", values: [d.pick(["on-demand", "spot"])] },
    { key: "generation", operator: d.pick(["Gt", "Lt"]), values: [String(d.between(4, 7))] },
  ]);
}

/** A workload's pods, with each rule at odds low enough that most of them can be placed. */
export function generateShape(d: Dice, app: string): PodShape {
  const namespace = d.chance(0.8) ? "default" : "other";
  const tier = d.pick(["front", "back"]);
  const selector = () => selectorOf(d.pick([{ app }, { app }, { app }, { tier }, { app: d.pick(APPS) }]));
  const topologyKey = () => d.pick([HOSTNAME, HOSTNAME, ZONE, ZONE, ZONE, CAPACITY_TYPE]);
  const term = (): AffinityTerm => ({
    topologyKey: topologyKey(),
    selector: selector(),
    ...d.pick([
      { namespaces: [namespace] },
      { namespaces: [namespace] },
      { namespaces: ["default", "other"] },
      { namespaces: [], namespaceSelector: selectorOf({ stage: "live" }) },
    ]),
  });
  const spread = (key: string): Spread => ({
    topologyKey: key,
    selector: selector(),
    maxSkew: d.pick([1, 1, 2]),
    minDomains: d.chance(0.15) ? d.between(2, 4) : 1,
    honorsNodeAffinity: d.chance(0.85),
    honorsTaints: d.chance(0.2),
  });
  const teamRule = (): Requirement =>
    d.pick<Requirement>([
      { key: TEAM, operator: "In", values: [d.pick(["red", "blue"])] },
      { key: TEAM, operator: d.pick(["Exists", "DoesNotExist"]), values: [] },
    ]);
  return shape(d.pick([0, 0.1, 0.25, 0.5, 1, 1.5, 3, 6]), d.pick([0, 0.25, 0.5, 1, 2, 4, 12]), {
    namespace,
    labels: { app, tier },
    priority: d.pick([0, 0, 0, 100]),
    requests: d.chance(0.08) ? { [GPU]: 1 } : {},
    nodeSelector: d
      .maybe(0.15, () => selectorOf(d.pick([{ [ZONE]: d.pick(ZONES) }, { [ARCH]: "amd64" }, { [TEAM]: "red" }])))
      .flat(),
    nodeAffinity: d.chance(0.2) ? d.several(1, 2, () => [nodeRequirement(d), ...d.maybe(0.3, teamRule)]) : undefined,
    tolerations: d.maybe(0.4, () => ({ ...DEDICATED, operator: "Equal" as const })),
    hostPorts: d.maybe(0.12, () => ({
      ip: d.pick(["0.0.0.0", "127.0.0.1", "127.0.0.2"]),
      protocol: d.pick(["TCP", "UDP"]),
      port: d.pick([80, 9100]),
    })),
    affinity: d.chance(0.15) ? d.several(1, d.pick([1, 1, 2]), term) : [],
    antiAffinity: d.maybe(0.2, term),
    spreads: [
      ...d.maybe(0.3, () => spread(ZONE)),
      ...d.maybe(0.15, () => spread(HOSTNAME)),
      ...d.maybe(0.05, () => spread(CAPACITY_TYPE)),
    ],
    preferences: {
      nodeAffinity: d.maybe(0.1, () => ({ weight: d.between(1, 100), term: [nodeRequirement(d)] })),
      affinity: d.maybe(0.05, () => ({ weight: d.between(1, 100), term: term() })),
      antiAffinity: d.maybe(0.1, () => ({ weight: d.between(1, 100), term: term() })),
      spreads: d.maybe(0.1, () => ({ ...spread(topologyKey()), minDomains: 1 })),
    },
    volumeTopology: d.maybe(0.1, () => d.several(1, 2, () => selectorOf({ [ZONE]: d.pick(ZONES) }))),
  });
}

export function generateDaemonShape(d: Dice, app: string): PodShape {
  return shape(d.pick([0.05, 0.1, 0.4]), d.pick([0.125, 0.25]), {
    labels: { app },
    nodeSelector: d.maybe(0.3, () => nodeRequirement(d)),
    tolerations: d.maybe(0.6, () => ({ operator: "Exists" as const })),
    hostPorts: app === "agent-0" ? d.maybe(0.3, () => ({ ip: "0.0.0.0", protocol: "TCP", port: 9100 })) : [],
  });
}
