/**
 * Builds a `Cloud` from what is true of one cloud alone. All that the clouds do alike is here: parsing and resolving a
 * NodeClass, its drift hash, the cache of its catalog, and the launch loop of `launch.ts`.
 */

import type { ZodType } from "zod";
import { type HashScheme, hasDrifted, type Stamp } from "../api/hash/stamp.js";
import { unknownFields } from "../api/schema/parse.js";
import type { Log } from "../host/log.js";
import { warningOnce } from "../host/log.js";
import { DerivedByName } from "../model/derived.js";
import { MINUTE } from "../model/duration.js";
import { InputError } from "../model/errors.js";
import type { Catalog, InstanceType } from "../model/instance-type.js";
import type { Labels } from "../model/labels.js";
import { memo } from "../model/memo.js";
import type { Cloud, ConditionRule, Launched, LaunchRequest, NodeClass, Resolution } from "./cloud.js";
import { type CloudLauncher, launchFirstAvailable } from "./launch.js";
import { type Lookup, resolveAll, Unresolved } from "./node-class-conditions.js";
import type { CloudConnection } from "./provider.js";
import { readSavedCatalog, stalePricesWarning, withSavedPrices } from "./saved-prices.js";

type Passed =
  | "nodeClassKind"
  | "collectAfterMs"
  | "conditionRules"
  | "interruptionWarning"
  | "list"
  | "terminate"
  | "registered"
  | "poll";

/** `Resolved` is the cloud's own form of a NodeClass: parsed, with its defaults and its status. */
export interface CloudAdapter<Resolved extends NodeClass> extends Pick<Cloud, Passed>, Partial<Pick<Cloud, "release">> {
  readonly nodeClassHash: HashScheme;
  readonly nodeClassSchema: ZodType;
  /** It throws an `InputError` that names the field at fault. */
  parse(nodeClass: NodeClass): Resolved | Promise<Resolved>;
  /** The NodeClass's drift hash. It rejects while an input of the hash is unknown. */
  stamp(nodeClass: NodeClass): Stamp | Promise<Stamp>;
  /** The lookups of its selectors, by the type of the condition that each sets. */
  lookups(nodeClass: Resolved): Readonly<Record<string, Lookup>>;
  /** Throws for what would fail every launch, and for any field that can't be honoured. The status is that of the lookups. */
  validate(nodeClass: Resolved, isAllowed: (type: InstanceType) => boolean): void | Promise<void>;
  /** Picks the errors of calls that the account's policy forbids. */
  isDenied(error: unknown): boolean;
  catalog(nodeClass: Resolved): Promise<CatalogRecipe>;
  /** `annotations` hold the drift hash, for a cloud that records them with each attempt. */
  launcher(nodeClass: Resolved, request: LaunchRequest, annotations: Labels): Promise<CloudLauncher>;
  /** Any reason for drift but a change of the hash. */
  drift(claim: Launched, nodeClass: Resolved): Promise<string | undefined>;
}

/** A catalog is built again only when the NodeClass's spec or one of `inputs` has changed, by `===`. */
export interface CatalogRecipe {
  readonly inputs: readonly unknown[];
  build(): Catalog;
}

export async function createCloud<Resolved extends NodeClass>(
  adapter: CloudAdapter<Resolved>,
  { settings, clock, log }: Pick<CloudConnection, "settings" | "clock" | "log">,
): Promise<Cloud> {
  const saved = await readSavedCatalog(settings);
  const warnings = warningOnce(log);
  const { nodeClassSchema, parse, stamp, lookups, validate, isDenied, launcher, ...passed } = adapter;
  const catalogs = new DerivedByName<Catalog>();
  const parsed = new WeakMap<NodeClass, Promise<Resolved>>();
  const read = (nodeClass: NodeClass): Promise<Resolved> => memo(parsed, nodeClass, async () => parse(nodeClass));

  return {
    ...passed,
    resolve: (nodeClass, isAllowed = () => true) => resolve(adapter, log, nodeClass, isAllowed),

    async release(nodeClass) {
      await adapter.release?.(nodeClass);
      catalogs.forget(nodeClass.metadata.name);
    },

    async catalog(nodeClass) {
      const { inputs, build } = await adapter.catalog(await read(nodeClass));
      const priced = (): Catalog => (saved ? withSavedPrices(build(), saved) : build());
      const catalog = catalogs.get(nodeClass.metadata.name, [JSON.stringify(nodeClass.spec), ...inputs], priced);
      const warning = stalePricesWarning(catalog, clock.now());
      if (warning) warnings.warn({}, warning);
      return catalog;
    },

    async launch(request) {
      const { annotations } = await stamp(request.nodeClass);
      const calls = await launcher(await read(request.nodeClass), request, annotations);
      const { instance, shortages } = await launchFirstAvailable(calls, request.choices);
      if (!instance) return { shortages };
      return { instance: { ...instance, annotations: { ...annotations, ...instance.annotations } }, shortages };
    },

    async drift(claim, nodeClass) {
      if (hasDrifted(adapter.nodeClassHash, nodeClass.metadata.annotations, claim.annotations)) return "NodeClassDrift";
      return adapter.drift(claim, await read(nodeClass));
    },
  };
}

async function resolve<Resolved extends NodeClass>(
  adapter: CloudAdapter<Resolved>,
  log: Log,
  nodeClass: NodeClass,
  isAllowed: (type: InstanceType) => boolean,
): Promise<Resolution> {
  const validation = (check: () => Promise<void>): Promise<Resolution> =>
    resolveAll(nodeClass, { ValidationSucceeded: () => check().then(() => ({})) }, adapter.isDenied);
  let resolved: Resolved;
  try {
    resolved = await adapter.parse({ ...nodeClass, spec: nodeClass.spec ?? {} });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return validation(() => Promise.reject(error));
  }
  const { status, conditions } = await resolveAll(nodeClass, adapter.lookups(resolved), adapter.isDenied);
  const validated = await validation(async () => {
    // A newer CRD may hold a field, such as one for encryption, that nodes must not be launched without.
    const unknown = unknownFields(adapter.nodeClassSchema, nodeClass).filter((path) => /^spec\b/.test(path));
    if (unknown.length > 0) throw new Unresolved("UnsupportedField", `Dovetail doesn't support ${unknown.join(", ")}`);
    await adapter.validate({ ...resolved, status }, isAllowed);
  });
  // A hash made from a guess would drift every node, so the stored one stays.
  const stamp = await Promise.resolve(adapter.stamp(nodeClass)).catch(() => undefined);
  if (stamp?.warning) log.warn({ nodeClass: nodeClass.metadata.name }, stamp.warning);
  return { status, conditions: [...conditions, ...validated.conditions], annotations: stamp?.annotations };
}

export function repair(type: string, status: ConditionRule["status"], minutes: number): ConditionRule {
  return { type, status, afterMs: minutes * MINUTE, action: "repair" };
}

export function repairUnready(minutes: number): ConditionRule[] {
  return [repair("Ready", "False", minutes), repair("Ready", "Unknown", minutes)];
}

/** For a cloud whose spot notice is a node condition. The offering is set aside, so that no replacement asks for it. */
export function spotNotice(type: string): ConditionRule {
  return { type, status: "True", afterMs: 0, action: "interrupt", soldOutForMs: 3 * MINUTE };
}
