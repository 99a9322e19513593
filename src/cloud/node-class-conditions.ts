/** Turns the lookups of a NodeClass's selectors into its status and conditions. */
import { InputError, messageOf } from "../model/errors.js";
import type { Finding, NodeClass, Resolution } from "./cloud.js";

/** The cloud's answer is certain and the NodeClass can't be used: a selector matches nothing, or a call is denied. */
export class Unresolved extends Error {
  override name = "Unresolved";

  constructor(
    /** The condition's reason, such as `SubnetsNotFound`. */
    readonly reason: string,
    message: string,
    /** Status fields to write even so. The others keep their last values. */
    readonly status: Readonly<Record<string, unknown>> = {},
  ) {
    super(message);
  }
}

/** Looks one part of a NodeClass up, and gives its status fields. */
export type Lookup = () => Promise<Readonly<Record<string, unknown>>>;

type StoredStatus = Readonly<Record<string, unknown>> & { readonly conditions?: readonly StoredCondition[] };
type StoredCondition = Finding & { readonly observedGeneration?: number };

/**
 * Runs the lookups, keyed by condition type, side by side. `Unresolved` and `InputError` make the condition False.
 * Any other failure, such as throttling, changes nothing that was known for this generation of the spec, so that an
 * outage neither stops launches nor drifts nodes. `isDenied` picks the cloud's errors that no retry will cure.
 */
export async function resolveAll(
  nodeClass: NodeClass,
  lookups: Readonly<Record<string, Lookup>>,
  isDenied: (error: unknown) => boolean,
): Promise<Resolution> {
  const { conditions: stored = [], ...last } = (nodeClass.status ?? {}) as StoredStatus;
  const status = { ...last };

  async function find([type, lookup]: [string, Lookup]): Promise<Finding> {
    try {
      Object.assign(status, await lookup());
      return { type, status: "True" };
    } catch (error) {
      const message = messageOf(error);
      if (error instanceof Unresolved) {
        Object.assign(status, error.status);
        return { type, status: "False", reason: error.reason, message };
      }
      if (error instanceof InputError) return { type, status: "False", reason: "InvalidSpec", message };
      if (isDenied(error)) return { type, status: "False", reason: "AccessDenied", message };
      const held = stored.find((condition) => condition.type === type && condition.status === "True");
      const generation = held?.observedGeneration ?? nodeClass.metadata.generation;
      const stands = held !== undefined && generation === nodeClass.metadata.generation;
      return { type, status: stands ? "True" : "Unknown", reason: "LookupFailed", message };
    }
  }

  return { conditions: await Promise.all(Object.entries(lookups).map(find)), status };
}

/** What any of the lookups found, once each and in order of id. */
export async function union<T extends { readonly id: string }>(
  lookups: readonly Promise<readonly T[]>[],
): Promise<T[]> {
  const found = (await Promise.all(lookups)).flat();
  return [...new Map(found.map((item) => [item.id, item])).values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

export function matchesNothing(field: string, terms: unknown, things: string): string {
  return `spec.${field} ${JSON.stringify(terms)} matches no ${things}`;
}

/** Whether an instance has just the things that were selected, such as security groups. */
export function hasExactly(ids: readonly string[], selected: readonly { readonly id: string }[]): boolean {
  const listed = (all: readonly string[]): string => [...new Set(all)].sort().join();
  return listed(ids) === listed(selected.map(({ id }) => id));
}
