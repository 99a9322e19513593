import type { Savings } from "../model/savings.js";
import type { Pricing } from "./plan-report.js";

/** Its `notes` have those of reading the cluster too. */
export interface SavingsReport extends Savings {
  readonly pricing: Pricing;
}
