/** CEL selectors of devices, with the functions on quantities and versions that Kubernetes adds to the language. */
import { Environment } from "@marcbachmann/cel-js";
import { Derived } from "../../model/derived.js";
import { firstLine } from "../../model/errors.js";
import { memo } from "../../model/memo.js";
import { parseQuantity } from "../../model/quantity.js";
import type { DeviceRecord } from "./records.js";

class Quantity {
  constructor(readonly thousandths: number) {}
}

class Semver {
  constructor(
    readonly numbers: readonly number[],
    readonly preRelease: readonly string[],
  ) {}
}

const SEMVER = /^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([\w.-]+))?(?:\+[\w.-]+)?$/;
const STRING = String.raw`(?:'[^'\\]*'|"[^"\\]*")`;

function quantity(text: string): Quantity {
  const amount = parseQuantity("cpu", text);
  if (amount === undefined) throw new Error(`${text} is not a quantity`);
  return new Quantity(amount);
}

function semver(text: string): Semver {
  const [, major, minor, patch, preRelease] = SEMVER.exec(text) ?? [];
  if (major === undefined) throw new Error(`${text} is not a semantic version`);
  return new Semver([major, minor, patch].map(Number), preRelease?.split(".") ?? []);
}

function compareVersions(a: Semver, b: Semver): number {
  const byNumbers = a.numbers.map((number, at) => number - (b.numbers[at] ?? 0)).find(Boolean);
  const [one, other] = [a.preRelease, b.preRelease];
  // A release comes after its pre-releases.
  if (byNumbers || one.length === 0 || other.length === 0) return byNumbers ?? other.length - one.length;
  const sortable = (part = ""): string => (/^\d+$/.test(part) ? `0${part.padStart(20, "0")}` : part && `1${part}`);
  const at = [...one, ""].findIndex((part, index) => part !== (other[index] ?? ""));
  return at < 0 ? 0 : sortable(one[at]) < sortable(other[at]) ? -1 : 1;
}

function newEnvironment(): Environment {
  const environment = new Environment({ enableOptionalTypes: true }).registerVariable("device", "map");
  const ordered = <T>(name: string, ctor: new (...parts: never[]) => T, compare: (a: T, b: T) => number): Environment =>
    environment
      .registerType(name, { ctor, fields: {} })
      .registerOperator(`${name} == ${name}`, (a: T, b: T) => compare(a, b) === 0)
      .registerFunction(`${name}.compareTo(${name}): int`, (a: T, b: T) => BigInt(Math.sign(compare(a, b))))
      .registerFunction(`${name}.isGreaterThan(${name}): bool`, (a: T, b: T) => compare(a, b) > 0)
      .registerFunction(`${name}.isLessThan(${name}): bool`, (a: T, b: T) => compare(a, b) < 0);
  ordered("Quantity", Quantity, (a, b) => a.thousandths - b.thousandths)
    .registerFunction("quantity(string): Quantity", quantity)
    .registerFunction("Quantity.asInteger(): int", (it: Quantity) => BigInt(it.thousandths / 1000))
    .registerFunction("Quantity.asApproximateFloat(): double", (it: Quantity) => it.thousandths / 1000);
  ordered("Semver", Semver, compareVersions).registerFunction("semver(string): Semver", semver);
  for (const [at, part] of ["major", "minor", "patch"].entries())
    environment.registerFunction(`Semver.${part}(): int`, (it: Semver) => BigInt(it.numbers[at] ?? 0));
  return environment;
}

const environment = new Derived<Environment>();

/** One expression, compiled. */
export class DeviceSelector {
  /** Why it can't be evaluated on any device. */
  readonly fault?: string;
  private readonly evaluate?: (context: object) => unknown;
  private readonly domains: readonly string[];
  private readonly verdicts = new WeakMap<DeviceRecord, boolean | string>();

  constructor(readonly expression: string) {
    // The library's `has` refuses a field of an indexed map, which is how every attribute is written.
    const source = expression.replace(
      new RegExp(String.raw`\bhas\(([\w.]+\[${STRING}\])\.(\w+)\)`, "g"),
      "('$2' in $1)",
    );
    // Kubernetes gives an empty map for a domain that a device lacks, though `in` doesn't find it.
    this.domains = [...source.matchAll(new RegExp(String.raw`\[(${STRING})\]`, "g"))]
      .filter(([, literal]) => !source.includes(`${literal} in device.`))
      .map(([, literal = ""]) => literal.slice(1, -1));
    const cel = environment.get([], newEnvironment);
    const { valid, type, error } = cel.check(source);
    if (!valid) this.fault = `is not CEL that Dovetail can evaluate: ${firstLine(error)}`;
    else if (type !== "bool" && type !== "dyn") this.fault = `gives a ${type} and not a bool`;
    else if (mayBacktrack(source))
      this.fault = "has a pattern in matches() that is not a short, simple literal, which is unsupported";
    else this.evaluate = cel.parse(source);
  }

  /** Whether it selects the device, or the error that it ends in. */
  verdictOn(driver: string, device: DeviceRecord): boolean | string {
    return memo(this.verdicts, device, () => {
      try {
        const result = this.evaluate?.({ device: this.variableOf(driver, device) });
        return typeof result === "boolean" ? result : (this.fault ?? "does not give a bool");
      } catch (error) {
        return firstLine(error);
      }
    });
  }

  private variableOf(driver: string, { attributes, capacity, allowMultipleAllocations }: DeviceRecord): object {
    const byDomain = <T>(named: Record<string, T>, convert: (value: T) => unknown): unknown => {
      const domains = new Map(this.domains.map((domain) => [domain, new Map<string, unknown>()]));
      for (const [name, value] of Object.entries(named)) {
        const [domain = "", id = ""] = qualified(driver, name).split("/");
        memo(domains, domain, () => new Map()).set(id, convert(value));
      }
      return domains;
    };
    return {
      driver,
      allowMultipleAllocations,
      attributes: byDomain(attributes, ({ int, bool, string, version }) =>
        int === undefined ? (bool ?? string ?? semver(version ?? "")) : BigInt(int),
      ),
      capacity: byDomain(capacity, ({ value }) => new Quantity(value)),
    };
  }
}

/** A name with no domain is in its driver's. */
export function qualified(driver: string, name: string): string {
  return name.includes("/") ? name : `${driver}/${name}`;
}

/** Go's regular expressions take linear time and JavaScript's don't, so one claim could otherwise stall the controller. */
function mayBacktrack(source: string): boolean {
  return [...source.matchAll(/\bmatches\s*\((?:\s*r?('[^']*'|"[^"]*")\s*\))?/g)].some(([, pattern]) => {
    const times = (signs: RegExp): number => pattern?.match(signs)?.length ?? 0;
    return !pattern || /\)[*+{]|\\[xu\d]/i.test(pattern) || times(/[*+{]/g) > 3 || times(/[?|]/g) > 8;
  });
}
