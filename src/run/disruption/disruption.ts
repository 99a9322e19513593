import type { Context } from "../context.js";
import { Buffers } from "./buffers.js";
import { keepConditions } from "./conditions.js";
import { Moves } from "./moves.js";
import { Passes } from "./passes.js";
import { registerGauges } from "./report.js";
import { upkeep } from "./upkeep.js";

/** Every reconciler that takes nodes away by the controller's own choice. */
export function runDisruption(context: Context): Promise<unknown> {
  const moves = new Moves(context);
  const buffers = new Buffers(context);
  const passes = new Passes(context, moves, buffers);
  registerGauges(context, () => passes.last?.decision);
  return Promise.all([moves.run(), buffers.run(), passes.run(), upkeep(context), keepConditions(context)]);
}
