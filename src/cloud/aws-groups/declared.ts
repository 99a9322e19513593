/** What a group's tags, and its managed node group, declare of its nodes. */
import { withStableLabels } from "../../api/selector.js";
import { parseDuration } from "../../model/duration.js";
import type { Labels } from "../../model/labels.js";
import type { ScaleDownRules } from "../../model/pool.js";
import { parseQuantity } from "../../model/quantity.js";
import type { Resources } from "../../model/resources.js";
import type { Taint, TaintEffect } from "../../model/taint.js";
import { parseBoolean } from "../settings.js";
import type { Nodegroup } from "./replies.js";

const PREFIX = "k8s.io/cluster-autoscaler/node-template/";
const TAINT_VALUE = /^(?:(.*):)?(NoSchedule|NoExecute|PreferNoSchedule)$/;
const EKS_EFFECTS: ReadonlyMap<string, TaintEffect> = new Map([
  ["NO_SCHEDULE", "NoSchedule"],
  ["NO_EXECUTE", "NoExecute"],
  ["PREFER_NO_SCHEDULE", "PreferNoSchedule"],
]);

const share = (text: string): number | undefined => (text !== "" && Number(text) >= 0 ? Number(text) : undefined);
const OPTIONS: ReadonlyMap<string, readonly [keyof ScaleDownRules, (text: string) => unknown]> = new Map<
  string,
  readonly [keyof ScaleDownRules, (text: string) => unknown]
>([
  ["scaledownutilizationthreshold", ["utilizationThreshold", share]],
  ["scaledowngpuutilizationthreshold", ["gpuUtilizationThreshold", share]],
  ["scaledownunneededtime", ["unneededMs", parseDuration]],
  ["scaledownunreadytime", ["unreadyMs", parseDuration]],
  ["ignoredaemonsetsutilization", ["ignoresDaemonSets", parseBoolean]],
]);

export interface Declared {
  /** Those that a person chose. */
  readonly labels: Labels;
  /** Those that follow from its being managed. */
  readonly managedLabels: Labels;
  readonly taints: readonly Taint[];
  readonly resources: Resources;
  readonly scaleDown: Partial<ScaleDownRules>;
  readonly notes: readonly string[];
}

/** A bad tag is passed over with a note. It throws for a managed taint that Kubernetes can't have. */
export function declaredBy(tags: Labels, nodegroup: Nodegroup | undefined): Declared {
  const notes: string[] = [];
  function read<T>(
    from: Labels,
    kind: string,
    wanted: string,
    parse: (key: string, value: string) => T | undefined,
  ): T[] {
    return under(from, `${PREFIX}${kind}/`).flatMap(([key, value]) => {
      const parsed = parse(key, value.trim());
      if (parsed === undefined)
        notes.push(`passed over the tag ${PREFIX}${kind}/${key}: ${JSON.stringify(value)} is not ${wanted}`);
      return parsed === undefined ? [] : [parsed];
    });
  }
  const resources = [tags, nodegroup?.tags ?? {}].flatMap((from) => read(from, "resources", "a quantity", resourceOf));
  const taints = [...read(tags, "taint", "VALUE:EFFECT", taintOf), ...(nodegroup?.taints.map(managedTaint) ?? [])];
  return {
    labels: withStableLabels({ ...Object.fromEntries(under(tags, `${PREFIX}label/`)), ...nodegroup?.labels }),
    managedLabels: managedLabels(tags, nodegroup),
    taints: [...new Map(taints.map((taint) => [`${taint.key}:${taint.effect}`, taint])).values()],
    resources: Object.fromEntries(resources),
    scaleDown: Object.fromEntries(read(tags, "autoscaling-options", "a value of a known option", optionOf)),
    notes,
  };
}

function under(tags: Labels, prefix: string): [string, string][] {
  return Object.entries(tags)
    .filter(([key]) => key.startsWith(prefix) && key !== prefix)
    .map(([key, value]) => [key.slice(prefix.length), value]);
}

function resourceOf(name: string, text: string): [string, number] | undefined {
  const amount = parseQuantity(name, text, "down");
  return amount === undefined || amount < 0 ? undefined : [name, amount];
}

function taintOf(key: string, text: string): Taint | undefined {
  const [, value, effect] = TAINT_VALUE.exec(text) ?? [];
  return effect ? { key, ...(value && { value }), effect: effect as TaintEffect } : undefined;
}

function managedTaint({ key, value, effect: spelt }: Nodegroup["taints"][number]): Taint {
  const effect = EKS_EFFECTS.get(spelt);
  if (!effect) throw new Error(`its managed taint ${key} has the unknown effect ${JSON.stringify(spelt)}`);
  return { key, ...(value && { value }), effect };
}

function optionOf(name: string, text: string): [string, unknown] | undefined {
  const [field, parse] = OPTIONS.get(name) ?? [];
  const value = parse?.(text);
  return field && value !== undefined ? [field, value] : undefined;
}

function managedLabels(tags: Labels, nodegroup: Nodegroup | undefined): Labels {
  const { diskSize, amiType, version, capacityType, nodegroupName = tags["eks:nodegroup-name"] } = nodegroup ?? {};
  const all = {
    ...Object.fromEntries(under(tags, "eks:")),
    diskSize: diskSize?.toString(),
    amiType,
    k8sVersion: version,
    capacityType,
    "eks.amazonaws.com/capacityType": capacityType,
    "eks.amazonaws.com/nodegroup": nodegroupName,
  };
  return Object.fromEntries(Object.entries(all).flatMap(([key, value]) => (value ? [[key, value]] : [])));
}
