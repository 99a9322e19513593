/** What a group's newest node shows of those to come. It outweighs the group's own description. */
import { isDeepStrictEqual } from "node:util";
import type { NodeRecord } from "../../api/node/record.js";
import { type ObservedSizes, resized, withNodeSize } from "../../api/observed/sizes.js";
import { withStableLabels } from "../../api/selector.js";
import type { GroupTemplate } from "../../cloud/groups.js";
import type { InstanceType } from "../../model/instance-type.js";
import { HOSTNAME, INSTANCE_TYPE, LABEL_ALIASES, type Labels, labelOf, ZONE } from "../../model/labels.js";
import { sameTaint, type Taint, withTaints } from "../../model/taint.js";
import { isLasting } from "./marks.js";
import type { GroupSettings } from "./settings.js";

export interface ObservedTemplate {
  /** The template that it corrects. */
  readonly of: GroupTemplate;
  /** Only nodes that were created at this time or later are observed. */
  readonly from: number;
  readonly sourceNode?: string;
  readonly labels?: Labels;
  readonly taints?: readonly Taint[];
  readonly sizes: ObservedSizes;
}

const OF_ONE_NODE = new RegExp(
  `^(${[HOSTNAME, ZONE, INSTANCE_TYPE].join("|")})$|/(zone-id|instance-id|eniConfig)$|^topology\\.k8s\\.aws/`,
);

/** Updates what is known from the newest of `nodes`, all of which must be usable. */
export function learn(
  last: ObservedTemplate | undefined,
  template: GroupTemplate,
  nodes: readonly NodeRecord[],
  now: number,
  settings: GroupSettings,
): ObservedTemplate {
  const known = last ? revised(last, template, now) : { of: template, from: 0, sizes: {} };
  const [node] = nodes.filter((each) => createdAt(each) >= known.from).sort((a, b) => createdAt(b) - createdAt(a));
  if (!node) return known;
  const { name } = node.metadata;
  const labels = withStableLabels(node.metadata.labels);
  // A taint that it gains later is an operator's doing.
  const had = (taint: Taint): boolean =>
    known.sourceNode !== name || (known.taints ?? []).some((old) => sameTaint(old, taint));
  return {
    of: template,
    from: createdAt(node),
    sourceNode: name,
    labels: Object.fromEntries(
      Object.entries(labels).filter(([key]) => !OF_ONE_NODE.test(key) && !LABEL_ALIASES.has(key)),
    ),
    taints: node.taints
      .filter((taint) => isLasting(taint, settings) && had(taint))
      .map(({ key, value, effect }) => ({ key, value, effect })),
    sizes: withNodeSize(known.sizes, labels[INSTANCE_TYPE] ?? template.types[0].name, node, "newest"),
  };
}

/** What has changed in the template holds for the next node, and older nodes can no longer say otherwise. */
function revised(observed: ObservedTemplate, template: GroupTemplate, now: number): ObservedTemplate {
  const { of: old, labels, taints } = observed;
  const sizesOf = ({ types }: GroupTemplate): unknown =>
    types.map(({ name, allocatable, labels }) => [name, allocatable, labels]);
  const isResized = !isDeepStrictEqual(sizesOf(old), sizesOf(template));
  if (!isResized && isDeepStrictEqual([old.labels, old.taints], [template.labels, template.taints])) return observed;
  const labelsOf = ({ types, labels }: GroupTemplate): Labels => ({ ...types[0].labels, ...labels });
  const [before, after] = [labelsOf(old), labelsOf(template)];
  const isSame = ([key]: [string, string]): boolean => labelOf(before, key) === labelOf(after, key);
  const changed = Object.entries(after).filter((label) => !isSame(label) && !OF_ONE_NODE.test(label[0]));
  const undeclared = taints?.filter((taint) => !old.taints.some((other) => sameTaint(taint, other)));
  return {
    of: template,
    from: now,
    labels: labels && Object.fromEntries([...Object.entries(labels).filter(isSame), ...changed]),
    taints: undeclared && withTaints(template.taints, undeclared),
    sizes: isResized ? {} : observed.sizes,
  };
}

export function withObserved(template: GroupTemplate, observed: ObservedTemplate | undefined): GroupTemplate {
  if (!observed?.labels || !observed.taints) return template;
  const sized = (type: InstanceType): InstanceType => resized(type, observed.sizes[type.name]);
  const [first, ...others] = template.types;
  // Where its types differ in a label, such as the architecture, one node doesn't speak for the rest.
  const shared = Object.entries(observed.labels).filter(([key]) =>
    others.every(({ labels }) => labels[key] === first.labels[key]),
  );
  return {
    types: [sized(first), ...others.map(sized)],
    labels: Object.fromEntries(shared),
    taints: observed.taints,
  };
}

export function createdAt({ metadata }: NodeRecord): number {
  return Date.parse(metadata.creationTimestamp ?? "") || 0;
}
