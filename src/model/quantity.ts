/**
 * Kubernetes quantities as exact integers: millicores for `cpu`, whole units (bytes, devices, pods) for every
 * other resource. That is the precision of kube-scheduler.
 */

const DECIMAL: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, "": 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const BINARY: readonly string[] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const QUANTITY = /^([+-]?)(?=\.?\d)(\d{0,40})(?:\.(\d{0,40}))?(?:[eE]([+-]?\d{1,2})|([KMGTPE]i)|([numkMGTPE]?))$/;

export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

/**
 * Reads a quantity of `resource`, or gives undefined if it isn't one. Requests round up; pass `"down"` for what a
 * node offers.
 */
export function parseQuantity(
  resource: string,
  value: string | number,
  round: "up" | "down" = "up",
): number | undefined {
  const match = QUANTITY.exec(String(value).trim());
  if (!match) return undefined;
  const [, sign, whole, fraction = "", exponent, binary = "", decimal = ""] = match;
  const power = Number(exponent ?? DECIMAL[decimal]) - fraction.length + (resource === "cpu" ? 3 : 0);
  const shift = BigInt(10 * (BINARY.indexOf(binary) + 1));
  const numerator = (BigInt(whole + fraction) << shift) * 10n ** BigInt(Math.max(power, 0));
  const denominator = 10n ** BigInt(Math.max(-power, 0));
  const amount = Number((numerator + (round === "up" ? denominator - 1n : 0n)) / denominator);
  return sign === "-" && amount > 0 ? -amount : amount;
}

/** The exact quantity, spelt as short as Kubernetes would: `1930m`, `6903Mi`, `29`. */
export function formatQuantity(resource: string, amount: number): string {
  if (resource === "cpu") return amount % 1000 === 0 ? String(amount / 1000) : `${amount}m`;
  if (amount === 0 || !isBytes(resource)) return String(amount);
  const power = BINARY.findLastIndex((_, index) => amount % 1024 ** (index + 1) === 0);
  return power < 0 ? String(amount) : `${amount / 1024 ** (power + 1)}${BINARY[power]}`;
}

/** A rounded amount for a sentence: `1.93`, `6.74Gi`, `29`. */
export function describeQuantity(resource: string, amount: number): string {
  if (resource === "cpu") return String(amount / 1000);
  const power = isBytes(resource) ? BINARY.findLastIndex((_, index) => Math.abs(amount) >= 1024 ** (index + 1)) : -1;
  return power < 0 ? String(amount) : `${Number((amount / 1024 ** (power + 1)).toFixed(2))}${BINARY[power]}`;
}

function isBytes(resource: string): boolean {
  return resource === "memory" || resource === "ephemeral-storage" || resource.startsWith("hugepages-");
}
