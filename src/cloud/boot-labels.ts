import { DO_NOT_SYNC_TAINTS_LABEL } from "../api/schema/names.js";
import type { Labels } from "../model/labels.js";

/** A kubelet may not give itself labels in these domains, but for the two subdomains. */
const RESTRICTED = /^([^/]*\.)?(kubernetes|k8s)\.io\//;
const ALLOWED = /^([^/]*\.)?(kubelet|node)\.kubernetes\.io\//;

/**
 * The labels that a node registers with, sorted so that equal sets give equal user data. The rest reach it from its
 * claim. The added label says that it boots with its taints, so nobody need copy them to it.
 */
export function bootLabels(labels: Labels): Labels {
  const all = Object.entries({ ...labels, [DO_NOT_SYNC_TAINTS_LABEL]: "true" });
  const allowed = all.filter(([key]) => !RESTRICTED.test(key) || ALLOWED.test(key));
  return Object.fromEntries(allowed.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** As the kubelet's flags take a map: `a=1,b=2`, sorted by key. */
export function joinPairs(pairs: Readonly<Record<string, string>>, separator = "="): string {
  return Object.keys(pairs)
    .sort()
    .map((key) => `${key}${separator}${pairs[key]}`)
    .join(",");
}

/** The labels that have a value, as text. */
export function definedLabels(labels: Readonly<Record<string, string | number | boolean | undefined>>): Labels {
  return Object.fromEntries(
    Object.entries(labels).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]])),
  );
}
