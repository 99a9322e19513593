import { MINUTE } from "../model/duration.js";
import type { ConditionRule } from "./cloud.js";

export function repair(type: string, status: ConditionRule["status"], minutes: number): ConditionRule {
  return { type, status, afterMs: minutes * MINUTE, action: "repair" };
}

export function repairUnready(minutes: number): ConditionRule[] {
  return [repair("Ready", "False", minutes), repair("Ready", "Unknown", minutes)];
}

/** For a cloud whose spot notice is a node condition. The offering is set aside, so that no replacement asks for it. */
export function spotNotice(type: string): ConditionRule {
  return { type, status: "True", afterMs: 0, action: "interrupt", soldOutForMs: 3 * MINUTE };
}
