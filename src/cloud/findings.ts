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

type Status = Readonly<Record<string, unknown>> & { readonly conditions?: readonly Stored[] };
type Stored = Finding & { readonly observedGeneration?: number };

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
  const { conditions: stored = [], ...last } = (nodeClass.status ?? {}) as Status;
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

/** The whole resolution of a NodeClass that doesn't parse. Any error but an `InputError` is thrown again. */
export function invalidSpec(nodeClass: NodeClass, error: unknown): Promise<Resolution> {
  if (!(error instanceof InputError)) throw error;
  return resolveAll(nodeClass, { ValidationSucceeded: () => Promise.reject(error) }, () => false);
}
