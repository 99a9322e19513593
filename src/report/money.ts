import { withSeparators } from "./terminal.js";

/** A twelfth of a year, as the clouds' own calculators count it. */
const HOURS_A_MONTH = 730;

/** What an hourly price comes to in an hour or a month: `$0.0960`, `CNY 1,234.50`. */
export function formatMoney(pricePerHour: number, currency: string, period: "hour" | "month"): string {
  const amount = period === "hour" ? pricePerHour.toFixed(4) : (pricePerHour * HOURS_A_MONTH).toFixed(2);
  return `${currency === "USD" ? "$" : `${currency} `}${withSeparators(amount)}`;
}

/** Sheds the noise that a sum of decimal fractions gathers. */
export function roundPrice(price: number): number {
  return Number(price.toFixed(9));
}
