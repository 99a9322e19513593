import { InputError } from "../../model/errors.js";
import type { NodeClass, Resolution } from "../cloud.js";
import { invalidSpec, type Lookup, resolveAll } from "../findings.js";
import type { Account } from "./account.js";
import { type Blueprint, readBlueprint } from "./blueprint.js";
import { isDenied } from "./errors.js";
import { stampEcsNodeClass } from "./hash.js";
import { checkUserData } from "./launch/user-data.js";
import type { Parts } from "./parts.js";
import { resolveImages } from "./selectors/images.js";
import { resolveSecurityGroups } from "./selectors/security-groups.js";

/** An instance takes 20, and Dovetail gives it 7. */
const MAX_TAGS = 13;

export async function resolve({ account, vSwitches }: Parts, nodeClass: NodeClass): Promise<Resolution> {
  let blueprint: Blueprint;
  try {
    blueprint = readBlueprint({ ...nodeClass, spec: nodeClass.spec ?? {} });
  } catch (error) {
    return invalidSpec(nodeClass, error);
  }
  const lookups: Record<string, Lookup> = {
    VSwitchesReady: () => vSwitches.resolve(blueprint),
    SecurityGroupsReady: () => resolveSecurityGroups(account, blueprint),
    ImagesReady: () => resolveImages(account, blueprint),
    ValidationSucceeded: async () => validate(account, blueprint),
  };
  const { annotations, warning } = stampEcsNodeClass(nodeClass);
  if (warning) account.log.warn({ nodeClass: nodeClass.metadata.name }, warning);
  const message = "ACK has no setting for spec.kubeletConfiguration.evictionMaxPodGracePeriod, so it has no effect";
  const isIgnored =
    account.settings.isManaged && blueprint.spec.kubeletConfiguration?.evictionMaxPodGracePeriod !== undefined;
  const events = isIgnored ? [{ type: "Warning", reason: "UnsupportedField", message } as const] : [];
  return { ...(await resolveAll(nodeClass, lookups, isDenied)), annotations, events };
}

function validate({ settings }: Account, { spec }: Blueprint): Record<string, never> {
  const tags = Object.keys(spec.tags ?? {}).length;
  if (tags > MAX_TAGS) throw new InputError(`spec.tags has ${tags} tags, but an instance has room for ${MAX_TAGS}`);
  checkUserData(spec.userData, settings.isManaged);
  return {};
}
