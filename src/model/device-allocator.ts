/**
 * Which devices kube-scheduler gives a pod. It takes the first that fit, in the order of their ResourceSlices, and never
 * moves another pod's. So whether several pods fit on a node can depend on the order in which they are bound.
 */
import {
  type Device,
  type DeviceAllocation,
  type DeviceCapacity,
  type DeviceClaims,
  type DeviceRequest,
  keyOfClaims,
} from "./device.js";
import { labelOf } from "./labels.js";
import { memo } from "./memo.js";
import type { Resources } from "./resources.js";
import { blockingTaint } from "./taint.js";

/** Something that allocations use up: a whole device, one capacity of a shared device, or a shared counter. */
export interface DeviceSupply {
  /** Equal for the like supplies of all devices, such as the memory of each GPU. */
  readonly kind: string;
  readonly limit: number;
}

/** An amount of the supply with this index. */
type Draw = readonly [supply: number, amount: number];

/** A device that could meet a request, and what that would use up. */
export interface UsableDevice {
  readonly device: Device;
  readonly draws: readonly Draw[];
  /** What it would take of a shared device's capacities. */
  readonly consumed?: Resources;
}

export interface Candidates {
  /** Empty where the request can't be met. */
  readonly usable: readonly UsableDevice[];
  /** How many of `usable` it takes. */
  readonly count: number;
  /** Set if a selector ends in an error on some device. The scheduler then gives up on the pod. */
  readonly error?: { readonly source: string; readonly device: string; readonly message: string };
}

/** By supply, how much is in use. */
export type Usage = Float64Array;

/** The API server stores no more for one claim. */
const MAX_DEVICES_PER_CLAIM = 32;
/** The scheduler's own search ends at a timeout. */
const MAX_TRIES = 20_000;
/** How many pods `arrange` may allocate beyond its first attempt. Among many pods, a few more orders seldom help. */
const RETRIES = { fewPods: 6, amongFew: 330, amongMany: 20 };

const allocators = new WeakMap<readonly Device[], DeviceAllocator>();

/** The devices of one node, compiled to numbers. It holds no allocations, so nodes with the same devices share one. */
export class DeviceAllocator {
  readonly supplies: DeviceSupply[] = [];
  private readonly indices = new Map<string, number>();
  private readonly known = new WeakMap<DeviceRequest, Candidates>();
  private readonly bulks = new WeakMap<DeviceClaims, number>();

  static of(devices: readonly Device[]): DeviceAllocator {
    return memo(allocators, devices, () => new DeviceAllocator(devices));
  }

  private constructor(readonly devices: readonly Device[]) {
    for (const device of devices) this.drawsOf(device);
  }

  usageOf(allocations: readonly DeviceAllocation[] = []): Usage {
    const usage = new Float64Array(this.supplies.length);
    for (const { device: id, consumed } of allocations) {
      const device = this.devices.find((each) => each.id === id);
      if (device) draw(usage, this.drawsOf(device, consumed), 1);
    }
    return usage;
  }

  candidates(request: DeviceRequest): Candidates {
    return memo(this.known, request, () => {
      const selected: Device[] = [];
      for (const device of this.devices) {
        const unmet = request.selectors.find(({ expression }) => device.verdicts.get(expression) !== true);
        const message = unmet && device.verdicts.get(unmet.expression);
        if (unmet && typeof message === "string")
          return { usable: [], count: 1, error: { source: unmet.source, device: device.id, message } };
        if (!unmet && device.driver !== "") selected.push(device);
      }
      const { extendedResource } = request;
      if (selected.length === 0 && extendedResource)
        selected.push(...this.devices.filter((device) => device.extendedResource === extendedResource));
      const roomy = selected.flatMap((device) => {
        const consumed = consumptionOf(device, request.capacity);
        if (!consumed) return [];
        return { device, draws: this.drawsOf(device, consumed), ...(device.allowsMultipleAllocations && { consumed }) };
      });
      return {
        usable: roomy.filter(({ device }) => !blockingTaint(request.tolerations, device.taints)),
        count: request.count === "all" ? Math.max(roomy.length, 1) : request.count,
      };
    });
  }

  /** The devices that one pod would get, by claim. They are added to `usage`, which is left as it was if there are none. */
  allocate(claims: DeviceClaims, usage: Usage): UsableDevice[][] | undefined {
    const only = claims.length === 1 && claims[0]?.requests.length === 1 ? claims[0].requests[0] : undefined;
    const request = only?.length === 1 ? only[0] : undefined;
    if (request?.count !== 1 || request.constraints.length > 0) return this.search(claims, usage);
    // Most pods ask for one device, which needs no search.
    const first = this.candidates(request).usable.find((candidate) => this.hasRoom(usage, candidate));
    if (first) draw(usage, first.draws, 1);
    return first && [[first]];
  }

  private search(claims: DeviceClaims, usage: Usage): UsableDevice[][] | undefined {
    const chosen: UsableDevice[][] = claims.map(() => []);
    const matched = claims.map(({ matchAttributes }) => matchAttributes.map((name): Match => ({ name, values: [] })));
    let tries = 0;

    const meet = (claim: number, request: number): boolean => {
      const alternatives = claims[claim]?.requests[request];
      if (!alternatives) return claim >= claims.length || meet(claim + 1, 0);
      const own = chosen[claim] ?? [];
      return alternatives.some((alternative) => {
        const { usable, count } = this.candidates(alternative);
        const matches = alternative.constraints.flatMap((index) => matched[claim]?.[index] ?? []);
        const take = (candidate: UsableDevice, rest: () => boolean): boolean => {
          if (tries++ > MAX_TRIES || !matches.every((match) => agrees(match, candidate.device))) return false;
          draw(usage, candidate.draws, 1);
          own.push(candidate);
          for (const { name, values } of matches) values.push(labelOf(candidate.device.attributes, name));
          if (rest()) return true;
          for (const { values } of matches) values.pop();
          own.pop();
          draw(usage, candidate.draws, -1);
          return false;
        };
        const pick = (from: number, left: number): boolean => {
          if (left === 0) return meet(claim, request + 1);
          for (let at = from; at + left <= usable.length; at++) {
            const candidate = usable[at] as UsableDevice;
            if (this.hasRoom(usage, candidate) && take(candidate, () => pick(at + 1, left - 1))) return true;
          }
          return false;
        };
        return own.length + count <= MAX_DEVICES_PER_CLAIM && pick(0, count);
      });
    };
    return meet(0, 0) ? chosen : undefined;
  }

  /**
   * An order of binding in which every one of the pods gets its devices, if a short search finds one. It tries the
   * bulkiest pod first. The answer doesn't depend on the order of `pods`, and `usage` is left as it was.
   */
  arrange(pods: readonly DeviceClaims[], usage: Usage, onTry?: () => void): DeviceClaims[] | undefined {
    const byKey = (a: DeviceClaims, b: DeviceClaims): number => (keyOfClaims(a) < keyOfClaims(b) ? -1 : 1);
    const sorted = pods.toSorted((a, b) => (a === b ? 0 : this.bulkOf(b) - this.bulkOf(a) || byKey(a, b)));
    const bound = sorted.map(() => false);
    const order: DeviceClaims[] = [];
    const scratch = usage.slice();
    let tries = pods.length + (pods.length <= RETRIES.fewPods ? RETRIES.amongFew : RETRIES.amongMany);

    const bindRest = (): boolean => {
      let last: string | undefined;
      for (const [at, claims] of sorted.entries()) {
        if (bound[at] || keyOfClaims(claims) === last) continue;
        last = keyOfClaims(claims);
        onTry?.();
        // A pod that has no devices now would have none later either.
        const chosen = tries-- > 0 && this.allocate(claims, scratch);
        if (!chosen) return false;
        bound[at] = true;
        if (order.push(claims) === pods.length || bindRest()) return true;
        order.pop();
        bound[at] = false;
        release(scratch, chosen);
      }
      return false;
    };
    return pods.length === 0 || bindRest() ? order : undefined;
  }

  private hasRoom(usage: Usage, { draws }: UsableDevice): boolean {
    for (const [supply, amount] of draws)
      if ((usage[supply] ?? 0) + amount > (this.supplies[supply]?.limit ?? 0)) return false;
    return true;
  }

  /** How much of an empty node's supplies the pod takes, each counted as a share of its limit. */
  private bulkOf(claims: DeviceClaims): number {
    return memo(this.bulks, claims, () => {
      const usage = this.usageOf();
      this.allocate(claims, usage);
      return usage.reduce((total, amount, at) => total + amount / (this.supplies[at]?.limit || 1), 0);
    });
  }

  /** With no `consumed`, the device is taken whole. */
  private drawsOf({ id, driver, allowsMultipleAllocations, capacity, counters }: Device, consumed?: Resources): Draw[] {
    const supply = (key: string, kind: string, limit: number): number =>
      memo(this.indices, key, () => this.supplies.push({ kind: `${driver} ${kind}`, limit }) - 1);
    const own: Draw[] = allowsMultipleAllocations
      ? Object.entries(capacity).map(([name, { value }]) => [
          supply(`${id} capacity ${name}`, `capacity ${name}`, value),
          consumed ? (consumed[name] ?? 0) : value,
        ])
      : [[supply(id, "device", 1), 1]];
    const shared = counters.map(
      ({ set, name, amount, limit }): Draw => [
        supply(`${set} counter ${name}`, `counter ${name.replace(/\d+$/, "")}`, limit),
        amount,
      ],
    );
    return [...shared, ...own].filter(([, amount]) => amount > 0);
  }
}

/** An attribute on which a claim's devices must agree, and its value on each of those that are chosen so far. */
interface Match {
  readonly name: string;
  readonly values: (string | undefined)[];
}

function agrees({ name, values }: Match, { attributes }: Device): boolean {
  const value = labelOf(attributes, name);
  return value !== undefined && (values[0] ?? value) === value;
}

function draw(usage: Usage, draws: readonly Draw[], times: number): void {
  for (const [supply, amount] of draws) usage[supply] = (usage[supply] ?? 0) + times * amount;
}

function release(usage: Usage, chosen: readonly UsableDevice[][]): void {
  for (const own of chosen) for (const { draws } of own) draw(usage, draws, -1);
}

/** What a request takes of each capacity. Undefined if the device lacks one, or would never grant so much. */
function consumptionOf({ capacity }: Device, wanted: Resources): Resources | undefined {
  if (Object.keys(wanted).some((name) => !Object.hasOwn(capacity, name))) return undefined;
  const consumed: Record<string, number> = {};
  for (const [name, each] of Object.entries(capacity)) {
    const amount = Object.hasOwn(wanted, name) ? roundedUp(wanted[name] ?? 0, each) : (each.default ?? each.value);
    if (amount > each.value) return undefined;
    consumed[name] = amount;
  }
  return consumed;
}

/** Infinity where the request is over the policy's largest. */
function roundedUp(wanted: number, { validRange, validValues }: DeviceCapacity): number {
  if (!validRange) return validValues?.length ? (validValues.find((value) => value >= wanted) ?? Infinity) : wanted;
  const { min, max = Infinity, step } = validRange;
  const over = Math.max(wanted - min, 0);
  const amount = min + (step ? Math.ceil(over / step) * step : over);
  return amount > max ? Infinity : amount;
}
