import type { Cloud } from "../../cloud/cloud.js";
import type { Decision } from "../../decide/disruption/input.js";
import type { Decider } from "../decider/decider.js";
import type { LoopDeps } from "../loop.js";
import type { NodePools } from "../pools/node-pools.js";
import type { Cluster } from "../state/cluster.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { Buffers } from "./buffers.js";
import { keepConditions } from "./conditions.js";
import { Decisions } from "./decisions.js";
import { Moves } from "./moves.js";
import { Passes } from "./passes.js";
import { upkeep } from "./upkeep.js";

interface DisruptionDeps extends LoopDeps, Uses<"kube" | "random" | "settings" | "events"> {
  readonly fenced: Promise<void>;
  readonly decider: Decider;
  readonly cluster: Cluster;
  readonly steering: Steering;
  readonly cloud?: Cloud;
  readonly nodePools?: NodePools;
}

/** Every reconciler that takes nodes away by the controller's own choice. */
export function runDisruption(deps: DisruptionDeps): Promise<unknown> {
  const moves = new Moves(deps);
  // Beside Karpenter, buffers' status, forced removals and static pools are its business.
  const isAlone = !deps.cluster.isBesideKarpenter;
  const buffers = new Buffers(deps, { writesStatus: isAlone });
  const passes = new Passes(deps, moves, new Decisions(deps, buffers, moves.backoff));
  const disrupting = deps.fenced.then(() => Promise.all([passes.run(), isAlone && upkeep(deps)]));
  return Promise.all([moves.run(), buffers.run(), disrupting, keepConditions(deps)]);
}

/** For a dry run: what a pass would decide now. It keeps the gauges, and writes nothing. */
export function previewDisruption(
  deps: Pick<
    DisruptionDeps,
    "kube" | "clock" | "log" | "settings" | "signal" | "decider" | "metrics" | "cluster" | "loops"
  >,
): () => Promise<Decision | undefined> {
  const buffers = new Buffers(deps, { writesStatus: false });
  const decisions = new Decisions(deps, buffers);
  void buffers.run();
  return () => decisions.decide();
}
