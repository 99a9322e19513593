/** Works out what a pod's ResourceClaims ask of its node, as kube-scheduler's plugin for them does. */
import { DerivedEach } from "../../model/derived.js";
import type { DeviceClaim, DeviceRequest } from "../../model/device.js";
import { InputError } from "../../model/errors.js";
import { HOSTNAME, labelOf } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Pod, PodShape, ResourceClaimUse } from "../../model/pod.js";
import { selectorOf } from "../../model/requirement.js";
import { intern } from "../pod/intern.js";
import { toToleration } from "../pod/shape.js";
import { toTerms } from "../selector.js";
import type { ClaimRecord, DeviceClassRecord, ExactRequest, Read, ResourceClaimSpec, SliceRecord } from "./records.js";
import type { DeviceSelector } from "./selector.js";

/** Every DeviceClass serves the resource of this prefix and its own name. */
const IMPLICIT_RESOURCE = "deviceclass.resource.kubernetes.io/";

/** The objects that one pod's claims rest on, by the entries of its `resourceClaims`. */
export interface ClaimObjects {
  readonly use: ResourceClaimUse;
  readonly claim?: Read<ClaimRecord>;
  readonly template?: Read<ResourceClaimSpec>;
  /** Of a claim that several pods name: the one whose node must have its devices. The others join that pod. */
  readonly holder?: string;
  readonly isShared?: boolean;
}

/** What one claim means for its pod. */
interface ResolvedClaim {
  readonly claim?: DeviceClaim;
  readonly allocated?: NonNullable<PodShape["allocatedClaims"]>[number];
  /** The id of a claim that the pod shares with others, and whether it is the one that carries it. */
  readonly shared?: { readonly id: string; readonly holds: boolean };
}

/** Resolves pods against one set of DeviceClasses. */
export class ClaimResolver {
  private readonly served = new Map<string, string>();
  private readonly claims = new WeakMap<ResourceClaimSpec, ResolvedClaim | InputError>();
  private readonly implied = new Map<string, ResolvedClaim>();
  private readonly shapes = new DerivedEach<PodShape, PodShape>();

  /** `remote` are the slices whose devices belong to no one node. */
  constructor(
    private readonly classes: ReadonlyMap<string, Read<DeviceClassRecord>>,
    private readonly remote: readonly Read<SliceRecord>[],
    private readonly selectorOf: (expression: string) => DeviceSelector,
  ) {
    for (const [name, { value }] of classes)
      if (value?.extendedResourceName) this.served.set(value.extendedResourceName, name);
  }

  get servedResources(): string[] {
    return [...this.served.keys()];
  }

  /** The DeviceClass that serves an extended resource. */
  classOf(resource: string): string | undefined {
    const implicit = resource.startsWith(IMPLICIT_RESOURCE) ? resource.slice(IMPLICIT_RESOURCE.length) : "";
    return this.classes.has(implicit) ? implicit : this.served.get(resource);
  }

  concerns({ resourceClaims, requests }: PodShape): boolean {
    return resourceClaims !== undefined || Object.keys(requests).some((resource) => this.classOf(resource));
  }

  /** `extended` is the claim that the scheduler made for the pod's extended resources. */
  resolve(pod: Pod, objects: readonly ClaimObjects[], extended?: Read<ClaimRecord>): Pod {
    const { shape, nodeName } = pod;
    const served = Object.keys(shape.requests).filter((resource) => this.classOf(resource));
    const isAllocated = (claim?: Read<ClaimRecord>): boolean => claim?.value?.status.allocation !== undefined;
    const made = [...objects.map(({ claim }) => claim), ...(served.length > 0 ? [extended] : [])];
    const allocatedOn = nodeName && made.some(isAllocated) ? nodeName : undefined;
    const requests = Object.fromEntries(Object.entries(shape.requests).filter(([name]) => !served.includes(name)));
    try {
      const meanings = objects.map((each) => this.meaningOf(pod, each));
      if (!nodeName && extended && isAllocated(extended)) meanings.push(allocatedMeaning(shape, extended));
      else meanings.push(...served.map((resource) => this.impliedBy(resource, shape.requests[resource] ?? 0)));
      const resolved = this.shapes.get(shape, meanings, () => intern(withMeanings({ ...shape, requests }, meanings)));
      return { ...pod, shape: resolved, allocatedOn };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { ...pod, shape: intern({ ...shape, requests, unplaceable: shape.unplaceable ?? error.message }) };
    }
  }

  private meaningOf(
    { id, shape, nodeName }: Pod,
    { use, claim, template, holder, isShared }: ClaimObjects,
  ): ResolvedClaim {
    const { resourceClaimName, resourceClaimTemplateName } = use;
    const own = `${shape.namespace}/${resourceClaimName ?? resourceClaimTemplateName}`;
    // The pod that replaces a running one gets a new claim from the template.
    if (resourceClaimName === undefined && (nodeName || !claim)) {
      const spec = required(template, `ResourceClaimTemplate ${own}`);
      return this.claimOf(spec, `ResourceClaimTemplate ${own}: spec.spec`);
    }
    const { spec, status } = required(claim, `ResourceClaim ${own}`);
    const claimId = `${shape.namespace}/${claim?.metadata.name}`;
    if (claim?.metadata.deletionTimestamp) throw new InputError(`its ResourceClaim ${claimId} is being deleted`);
    if (claim && status.allocation) return allocatedMeaning(shape, claim);
    // Replicas keep one shape for as long as their claims are what the template says.
    if (template?.value && JSON.stringify(spec) === JSON.stringify(template.value))
      return this.claimOf(template.value, `ResourceClaimTemplate ${own}: spec.spec`);
    const meaning = this.claimOf(spec, `ResourceClaim ${claimId}: spec`);
    if (!isShared) return meaning;
    return { claim: holder === id ? meaning.claim : undefined, shared: { id: claimId, holds: holder === id } };
  }

  private impliedBy(extendedResource: string, count: number): ResolvedClaim {
    return memo(this.implied, `${count} ${extendedResource}`, () => {
      const exact = { deviceClassName: this.classOf(extendedResource) ?? "", allocationMode: "ExactCount", count };
      const plain = { ...exact, selectors: [], capacity: { requests: {} }, tolerations: [] };
      const request = { ...this.requestOf(plain, `its request for ${extendedResource}`, []), extendedResource };
      return { claim: { requests: [[request]], matchAttributes: [] } };
    });
  }

  private claimOf(spec: ResourceClaimSpec, path: string): ResolvedClaim {
    const meaning = memo(this.claims, spec, () => {
      try {
        return { claim: this.translate(spec, `${path}.devices`) };
      } catch (error) {
        if (error instanceof InputError) return error;
        throw error;
      }
    });
    if (meaning instanceof InputError) throw meaning;
    return meaning;
  }

  private translate({ devices: { requests, constraints } }: ResourceClaimSpec, path: string): DeviceClaim {
    const matchAttributes = constraints.map(({ matchAttribute, distinctAttribute }, at) => {
      if (matchAttribute) return matchAttribute;
      throw new InputError(
        `${path}.constraints[${at}]${distinctAttribute ? ".distinctAttribute" : ""}: is unsupported`,
      );
    });
    const binding = (...names: string[]): number[] =>
      constraints.flatMap(({ requests }, at) =>
        requests.length === 0 || names.some((it) => requests.includes(it)) ? at : [],
      );
    return {
      matchAttributes,
      requests: requests.map(({ name, exactly, firstAvailable }, at) =>
        exactly
          ? [this.requestOf(exactly, `${path}.requests[${at}].exactly`, binding(name))]
          : firstAvailable.map((each, rank) =>
              this.requestOf(
                each,
                `${path}.requests[${at}].firstAvailable[${rank}]`,
                binding(name, `${name}/${each.name}`),
              ),
            ),
      ),
    };
  }

  private requestOf(given: ExactRequest, source: string, constraints: readonly number[]): DeviceRequest {
    const { deviceClassName, allocationMode, adminAccess } = given;
    if (adminAccess) throw new InputError(`${source}.adminAccess: is unsupported`);
    if (allocationMode !== "All" && allocationMode !== "ExactCount")
      throw new InputError(`${source}.allocationMode: ${allocationMode} is unsupported`);
    const deviceClass = this.classes.get(deviceClassName);
    if (!deviceClass) throw new InputError(`${source}.deviceClassName: there is no DeviceClass ${deviceClassName}`);
    const listed = (path: string, { selectors }: Pick<ExactRequest, "selectors">): DeviceRequest["selectors"] =>
      selectors.map(({ cel: { expression } }, at) => ({
        expression,
        source: `${path}.selectors[${at}].cel.expression`,
      }));
    const selectors = [
      ...listed(`DeviceClass ${deviceClassName}: spec`, required(deviceClass, "")),
      ...listed(source, given),
    ];
    for (const selector of selectors) {
      const { fault } = this.selectorOf(selector.expression);
      if (fault) throw new InputError(`${selector.source}: ${fault}`);
    }
    const remote = this.remote.find(({ value }) =>
      value?.devices.some((device) =>
        selectors.every(({ expression }) => this.selectorOf(expression).verdictOn(value.driver, device) === true),
      ),
    );
    if (remote)
      throw new InputError(
        `${source}: selects devices of ResourceSlice ${remote.metadata.name}, which has no spec.nodeName; devices that several nodes reach are unsupported`,
      );
    return {
      ...{ source, deviceClass: deviceClassName, selectors, constraints },
      count: allocationMode === "All" ? "all" : given.count,
      capacity: given.capacity.requests,
      tolerations: given.tolerations.flatMap(toToleration),
    };
  }
}

/** The `namespace/name` of the ResourceClaim of an entry, if it has one yet. */
export function claimIdOf({ shape, generatedClaims = {} }: Pod, use: ResourceClaimUse): string | undefined {
  const name = use.resourceClaimName ?? labelOf(generatedClaims, use.name);
  return name && `${shape.namespace}/${name}`;
}

function required<T>(read: Read<T> | undefined, name: string): T {
  if (read?.value === undefined) throw new InputError(read?.error ?? `its ${name} is missing`);
  return read.value;
}

function allocatedMeaning({ namespace }: PodShape, { metadata, value }: Read<ClaimRecord>): ResolvedClaim {
  const terms = toTerms(value?.status.allocation?.nodeSelector);
  return { allocated: terms && { claim: `${namespace}/${metadata.name}`, terms } };
}

/** The pods of one claim are kept on one node by a pod affinity, on a label that only plans see. */
function withMeanings(shape: PodShape, meanings: readonly ResolvedClaim[]): PodShape {
  const claims = meanings.flatMap(({ claim }) => (claim?.requests.length ? claim : []));
  const allocated = meanings.flatMap((meaning) => meaning.allocated ?? []);
  const labelsWhere = (holds: boolean): Record<string, string> =>
    Object.fromEntries(
      meanings.flatMap(({ shared }) => (shared?.holds === holds ? [[`ResourceClaim ${shared.id}`, "holder"]] : [])),
    );
  const selector = selectorOf(labelsWhere(false));
  const joining = selector.length > 0 ? [{ topologyKey: HOSTNAME, selector, namespaces: [shape.namespace] }] : [];
  return {
    ...shape,
    labels: { ...shape.labels, ...labelsWhere(true) },
    affinity: [...shape.affinity, ...joining],
    deviceClaims: claims.length > 0 ? claims : undefined,
    allocatedClaims: allocated.length > 0 ? allocated : undefined,
  };
}
