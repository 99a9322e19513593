import { InputError, messageOf } from "../../model/errors.js";
import type { NodeClass, Resolution } from "../cloud.js";
import { type Lookup, resolveAll } from "../findings.js";
import { type Blueprint, readBlueprint } from "./blueprint.js";
import { isDenied } from "./errors.js";
import { stampEc2NodeClass } from "./hash.js";
import type { Parts } from "./parts.js";
import { resolveSecurityGroups } from "./selectors/security-groups.js";
import type { Validation } from "./validation.js";

export async function resolve(parts: Parts, validation: Validation, nodeClass: NodeClass): Promise<Resolution> {
  const { account } = parts;
  const validate = (check: () => Promise<void>): Promise<Resolution> =>
    resolveAll(nodeClass, { ValidationSucceeded: () => check().then(() => ({})) }, isDenied);

  const blueprint = await readBlueprint(nodeClass, account.settings).catch((error) => {
    if (error instanceof InputError) return error;
    throw error;
  });
  if (blueprint instanceof InputError) return validate(() => Promise.reject(blueprint));

  const { status, conditions } = await resolveAll(nodeClass, lookupsOf(parts, blueprint), isDenied);
  if (!account.settings.reservedCapacity) Object.assign(status, { capacityReservations: undefined });
  const validated = await validate(() => validation.check({ ...blueprint, status }));
  const resolution = { status, conditions: [...conditions, ...validated.conditions] };

  // With no word from the cluster its certificate authority is unknown, and a wrong hash would drift every node.
  if (!(await account.kubernetes.get().catch(() => undefined))) return resolution;
  const { name } = nodeClass.metadata;
  const { annotations, warning } = stampEc2NodeClass(nodeClass, await account.caBundle());
  if (warning) account.log.warn({ nodeClass: name }, warning);
  if (!account.settings.readOnly) {
    void parts.templates.sweep(name).catch((error) => {
      account.log.warn({ nodeClass: name, error: messageOf(error) }, "could not delete unused launch templates");
    });
  }
  return { ...resolution, annotations };
}

/** Looks up only what decides the catalog. An alias's images are known without the cluster's version. */
export async function lookUpMarket(parts: Parts, blueprint: Blueprint): Promise<Blueprint> {
  const found = await Promise.all([
    parts.subnets.resolve(blueprint),
    !blueprint.alias && parts.images.resolve(blueprint),
    parts.account.settings.reservedCapacity && parts.reservations.resolve(blueprint),
  ]);
  return { ...blueprint, status: Object.assign({}, blueprint.status, ...found) };
}

function lookupsOf(parts: Parts, blueprint: Blueprint): Record<string, Lookup> {
  return {
    AMIsReady: () => parts.images.resolve(blueprint),
    SubnetsReady: () => parts.subnets.resolve(blueprint),
    SecurityGroupsReady: () => resolveSecurityGroups(parts.account, blueprint),
    InstanceProfileReady: () => parts.profiles.resolve(blueprint),
    PlacementGroupReady: () => parts.placementGroups.get(blueprint).then(() => ({})),
    ...(parts.account.settings.reservedCapacity && {
      CapacityReservationsReady: () => parts.reservations.resolve(blueprint),
    }),
  };
}
