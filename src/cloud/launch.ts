/**
 * The launch loop of every cloud, with one policy for errors. A `CloudLauncher` makes the calls and has a table of
 * the error codes that it knows. Any other refusal counts against the offering that was asked for, and the launch goes
 * on to the alternatives. A call whose effect is unknown rejects the launch, since an instance may exist.
 */
import type { z } from "zod";
import { MINUTE } from "../model/duration.js";
import type { Purchase } from "../model/plan.js";
import type { Instance, LaunchAttempt, LaunchResult, Shortage } from "./cloud.js";

/** What tells one offering from another. */
export type OfferingKey = Omit<Purchase, "pricePerHour">;

/** The cloud's word that it made no instance of these offerings. */
export interface LaunchError {
  readonly code: string;
  readonly message: string;
  readonly offerings: readonly OfferingKey[];
}

export interface LaunchReply {
  /** If it is absent, it is certain that the call made none. */
  readonly instance?: Instance;
  readonly errors: readonly LaunchError[];
}

/** The offerings that an error sets aside, for `SHORTAGE_MS` unless it says otherwise. */
export type ShortageScope = Omit<Shortage, "forMs" | "reason"> & { readonly forMs?: number };

/**
 * What each error code sets aside. A key that ends in `*` matches every code that starts so. A rule gives undefined
 * where the message shows that it is not the error that the rule is for.
 */
export type LaunchErrorTable = Readonly<
  Record<string, (offering: OfferingKey, message: string) => ShortageScope | readonly ShortageScope[] | undefined>
>;

/** One cloud's calls for one claim. */
export interface CloudLauncher {
  readonly errorTable: LaunchErrorTable;
  /** After this many calls, a new plan does better than the next alternative. */
  readonly maxCalls?: number;
  /** Finds the instance that an earlier attempt made, if it made one. */
  recover(): Promise<LaunchReply>;
  /** The choices that the NodeClass can launch at present, best first. */
  launchable(choices: readonly Purchase[]): readonly Purchase[];
  /** Whether a type is bare metal or has an accelerator. */
  isSpecial(instanceType: string): boolean;
  /** The first choice, and the others that one call can hold beside it. By default the first goes alone. */
  batch?(choices: readonly Purchase[]): readonly Purchase[];
  /** Records an attempt, and asks for one instance of any of the choices. */
  create(choices: readonly Purchase[]): Promise<LaunchReply>;
}

export const SHORTAGE_MS = 3 * MINUTE;

/**
 * Asks for the planned offering alone, because a cloud would pick among several by its own prices, and because claims
 * with different alternatives can then share a call. The alternatives follow in batches.
 */
export async function launchFirstAvailable(
  launcher: CloudLauncher,
  choices: readonly Purchase[],
): Promise<LaunchResult> {
  const shortages = new Map<string, Shortage>();
  const isOpen = (choice: Purchase): boolean => ![...shortages.values()].some((shortage) => covers(shortage, choice));
  const note = ({ instance, errors }: LaunchReply): Instance | undefined => {
    for (const shortage of errors.flatMap((error) => shortagesOf(launcher.errorTable, error)))
      shortages.set(JSON.stringify({ ...shortage, reason: "" }), shortage);
    return instance;
  };

  let instance = note(await launcher.recover());
  const launchable = launcher.launchable(choices).filter(isOpen);
  let asked: readonly Purchase[] = launchable.slice(0, 1);
  let left = worthTrying(launchable, (name) => launcher.isSpecial(name));
  for (let calls = 0; !instance && asked.length > 0 && calls !== launcher.maxCalls; calls++) {
    instance = note(await launcher.create(asked));
    left = launcher.launchable(left).filter((choice) => !asked.includes(choice) && isOpen(choice));
    asked = launcher.batch?.(left) ?? left.slice(0, 1);
  }
  return { instance, shortages: [...shortages.values()] };
}

/** An error that the table lacks may be the NodeClass's fault, so it sets the offering aside for this pool alone. */
export function shortagesOf(table: LaunchErrorTable, { code, message, offerings }: LaunchError): Shortage[] {
  const [, rule] =
    Object.entries(table).find(([key]) => (key.endsWith("*") ? code.startsWith(key.slice(0, -1)) : key === code)) ?? [];
  return offerings
    .flatMap((offering) => rule?.(offering, message) ?? { ...thatOffering(offering), poolOnly: true, isFailure: true })
    .map((scope: ShortageScope) => ({ ...scope, forMs: scope.forMs ?? SHORTAGE_MS, reason: message }));
}

/** The rule for an error that says one offering is sold out. */
export function thatOffering({ instanceType, zone, capacityType, stockId }: OfferingKey): ShortageScope {
  return { instanceTypes: [instanceType], zone, capacityType, stockId };
}

/** The rule for an error that says the NodeClass has no subnet with a free address in the zone. */
export function zoneOfPool({ zone }: OfferingKey): ShortageScope {
  return { zone, poolOnly: true };
}

/** Whether a shortage sets an offering aside. */
export function covers({ instanceTypes, zone, capacityType, stockId }: Shortage, offering: OfferingKey): boolean {
  return (
    (instanceTypes?.includes(offering.instanceType) ?? true) &&
    (zone ?? offering.zone) === offering.zone &&
    (capacityType ?? offering.capacityType) === offering.capacityType &&
    (stockId ?? offering.stockId) === offering.stockId
  );
}

/** Reads a cloud's JSON note on an attempt. It throws for one that has been edited, since no launch is then safe. */
export function detailOf<T>({ detail = "" }: LaunchAttempt, schema: z.ZodType<T>): T {
  try {
    return schema.parse(JSON.parse(detail));
  } catch {
    throw new Error("the claim's record of its last launch has been changed, so it may have an instance already");
  }
}

/**
 * The alternatives that are worth asking for. Special types stand in for an ordinary one only as the last resort, and
 * spot only while it is cheaper than on-demand.
 */
function worthTrying([planned, ...all]: readonly Purchase[], isSpecial: (instanceType: string) => boolean): Purchase[] {
  const ordinary = all.filter(({ instanceType }) => !isSpecial(instanceType));
  const alternatives = (planned && isSpecial(planned.instanceType)) || ordinary.length === 0 ? all : ordinary;
  const onDemand = alternatives.filter(({ capacityType }) => capacityType === "on-demand");
  const ceiling = Math.min(...onDemand.map(({ pricePerHour }) => pricePerHour));
  return alternatives.filter(({ capacityType, pricePerHour }) => capacityType !== "spot" || pricePerHour <= ceiling);
}
