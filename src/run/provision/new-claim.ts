import { stampNodePool } from "../../api/hash/node-pool.js";
import { apiVersionOf, NODE_CLAIM_KIND, NODE_POOL_KIND } from "../../api/schema/kinds.js";
import { MIN_VALUES_RELAXED, TERMINATION_FINALIZER } from "../../api/schema/names.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { NodePool } from "../../api/schema/node-pool.js";
import { MAX_REQUIREMENTS } from "../../api/schema/requirements.js";
import {
  CAPACITY_TYPE,
  INSTANCE_TYPE,
  isCloudLabel,
  type Labels,
  NODE_POOL,
  ON_REQUEST_LABELS,
  ZONE,
} from "../../model/labels.js";
import type { PlannedNode, Purchase } from "../../model/plan.js";
import type { PodShape } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import type { Random } from "../../model/random.js";
import { matches, type Requirement } from "../../model/requirement.js";
import { formatResources, type Resources } from "../../model/resources.js";
import { type ClaimPlan, DRIVERS_ANNOTATION, PLAN_ANNOTATION } from "../lifecycle/annotations.js";

/** The API server's own alphabet for generated names, which spells no words. */
const ALPHABET = "bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH = 5;
const MAX_PREFIX_LENGTH = 57;

/** A NodeClaim's name is chosen here and not by the server, so that one whose reply was lost can be looked up. */
export function claimName(pool: string, random: Random): string {
  const suffix = Array.from({ length: SUFFIX_LENGTH }, () => ALPHABET[Math.floor(random() * ALPHABET.length)]);
  return `${pool.slice(0, MAX_PREFIX_LENGTH).replace(/[.-]+$/, "")}-${suffix.join("")}`;
}

interface ClaimParts {
  readonly name: string;
  /** The NodePool as it is stored, so that fields which Dovetail doesn't know reach the NodeClaim. */
  readonly nodePool: NodePool;
  readonly pool: Pool;
  readonly node: PlannedNode;
  readonly requests: Resources;
  readonly shapes: readonly PodShape[];
  /** The DRA drivers whose devices its pods are to get. */
  readonly drivers?: readonly string[];
}

/** The NodeClaim for a planned node, in a form that Karpenter could launch too. */
export function newClaim({ name, nodePool, pool, node, requests, shapes, drivers = [] }: ClaimParts): NodeClaim {
  const { metadata, spec } = nodePool.spec.template;
  const choices = [node, ...node.alternatives].map(purchaseOf);
  const plan: ClaimPlan = { choices, pods: node.pods };
  const chosen = chosenLabels(pool, node, shapes);
  const owner = { apiVersion: apiVersionOf(NODE_POOL_KIND), kind: NODE_POOL_KIND.kind, name: pool.name };
  return {
    apiVersion: apiVersionOf(NODE_CLAIM_KIND),
    kind: NODE_CLAIM_KIND.kind,
    metadata: {
      name,
      labels: { ...chosen, ...metadata?.labels, ...pool.labels },
      annotations: {
        ...metadata?.annotations,
        ...stampNodePool(nodePool).annotations,
        [MIN_VALUES_RELAXED]: String(node.minValuesRelaxed ?? false),
        [PLAN_ANNOTATION]: JSON.stringify(plan),
        ...(drivers.length > 0 && { [DRIVERS_ANNOTATION]: drivers.join() }),
      },
      finalizers: [TERMINATION_FINALIZER],
      ownerReferences: [{ ...owner, uid: nodePool.metadata.uid ?? "", blockOwnerDeletion: true }],
    },
    spec: {
      ...spec,
      requirements: requirementsOf(pool, choices, chosen),
      resources: { requests: formatResources(requests) },
    },
  };
}

function purchaseOf({ instanceType, zone, capacityType, pricePerHour, stockId }: Purchase): Purchase {
  return { instanceType, zone, capacityType, pricePerHour, stockId };
}

/** The values that the plan gave to the keys which the pool leaves open, and to the options that were asked for. */
function chosenLabels(pool: Pool, node: PlannedNode, shapes: readonly PodShape[]): Labels {
  const asked = [pool.requirements, ...shapes.flatMap((shape) => [shape.nodeSelector, ...(shape.nodeAffinity ?? [])])];
  const isAsked = (label: string): boolean =>
    ON_REQUEST_LABELS.includes(label) &&
    asked.some(
      (selector) =>
        !matches(
          selector.filter(({ key }) => key === label),
          { [label]: "false" },
        ),
    );
  const type = pool.instanceTypes.find(({ name }) => name === node.instanceType);
  const sold = [type?.labels, ...(type?.offerings ?? []).map(({ labels }) => labels)];
  const isChosen = (key: string): boolean =>
    !isCloudLabel(key) && !sold.some((labels = {}) => Object.hasOwn(labels, key));
  return Object.fromEntries(Object.entries(node.labels).filter(([key]) => isChosen(key) || isAsked(key)));
}

function requirementsOf(pool: Pool, choices: readonly Purchase[], chosen: Labels): NodeClaim["spec"]["requirements"] {
  const among = (key: string, all: string[]): Requirement => {
    const values = [...new Set(all)];
    const minValues = pool.requirements.find(
      (requirement) => requirement.key === key && requirement.minValues,
    )?.minValues;
    return { key, operator: "In", values, minValues: minValues && Math.min(minValues, values.length) };
  };
  const narrowed = [
    among(
      INSTANCE_TYPE,
      choices.map(({ instanceType }) => instanceType),
    ),
    among(
      ZONE,
      choices.map(({ zone }) => zone),
    ),
    among(
      CAPACITY_TYPE,
      choices.map(({ capacityType }) => capacityType),
    ),
    among(NODE_POOL, [pool.name]),
    ...Object.entries(chosen).map(([key, value]) => among(key, [value])),
  ];
  const others = pool.requirements.filter(({ key }) => !narrowed.some((requirement) => requirement.key === key));
  return [...narrowed, ...others]
    .slice(0, MAX_REQUIREMENTS)
    .map(({ values, ...rest }) => (values.length > 0 ? { ...rest, values: [...values] } : rest));
}
