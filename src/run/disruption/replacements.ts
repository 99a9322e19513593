/** Waits for the nodes that a move's pods are going to. */
import { isMovable } from "../../decide/disruption/candidate.js";
import { formatDuration, MINUTE } from "../../model/duration.js";
import { isDeleting } from "../capacity-provider.js";
import type { Cluster } from "../state/cluster.js";
import { holdDeadline } from "../steering/marks.js";
import type { Uses } from "../uses.js";
import { tell } from "./marks.js";
import type { MoveUnderWay } from "./record.js";
import { noteJoinFailure } from "./rollout.js";
import type { StepBlocker } from "./step.js";

interface ReplacementsDeps extends Uses<"kube" | "clock" | "events"> {
  readonly cluster: Cluster;
}

/** Longer than a claim has to launch and register, so that those limits are met first and say more. */
const READY_MS = 25 * MINUTE;

export class Replacements {
  /** The replacements that have had an instance. One that was merely sold out says nothing of the pool's image. */
  private readonly booting = new Set<string>();

  constructor(private readonly deps: ReplacementsDeps) {}

  async stepBlockerOf(move: MoveUnderWay, step: number): Promise<StepBlocker | undefined> {
    const { cluster, clock } = this.deps;
    const launches = Object.keys(move.launches);
    const destinations = move.moveNodes.flatMap(({ record }) =>
      record.step === step ? Object.keys(record.places) : [],
    );
    const states = [...new Set([...launches, ...destinations])].map((key) => ({ key, state: this.stateOf(key) }));
    const awaited = states.find(({ state }) => state === "starting");
    const overdue = clock.now() - move.startedAt > READY_MS;
    // Where another destination is lost, the last check may find other nodes for its pods.
    const failed = states.find(
      ({ key, state }) => launches.includes(key) && (state === "lost" || (overdue && state === "starting")),
    );
    if (failed) {
      const joining = this.booting.has(failed.key);
      if (joining) await noteJoinFailure(this.deps, move.launches[failed.key] ?? "");
      this.booting.delete(failed.key);
      return {
        rule: "replacement",
        message: `its replacement ${failed.key} ${joining ? "never joined the cluster" : "was not launched, or is gone"}`,
      };
    }
    if (!awaited) return undefined;
    const message = `${cluster.stateNode(awaited.key)?.name} is not ready`;
    if (overdue) return { rule: "replacement", message: `after ${formatDuration(READY_MS)}, ${message}` };
    tell(this.deps, awaited.key, {
      reason: "DisruptionWaitingReadiness",
      message: "Waiting on readiness to continue disruption",
    });
    return { rule: "replacement", patient: true, message };
  }

  /** Removes a move's unused replacements that are still starting. One that has joined is left to consolidation. */
  async abandon(move: MoveUnderWay): Promise<void> {
    const { cluster } = this.deps;
    for (const key of Object.keys(move.launches)) {
      this.booting.delete(key);
      const stateNode = cluster.stateNode(key);
      const isUnused =
        stateNode &&
        cluster.describe(stateNode).phase === "starting" &&
        !cluster.isNominated(key) &&
        !cluster.podsOn(stateNode.name).some(({ pod }) => isMovable(pod));
      if (isUnused) await this.deps.cluster.removeNode(key, "abandoned");
    }
  }

  private stateOf(key: string): "starting" | "ready" | "lost" {
    const { cluster } = this.deps;
    const stateNode = cluster.stateNode(key);
    if (!stateNode || isDeleting(stateNode)) return "lost";
    const { phase, providerId } = cluster.describe(stateNode);
    if (phase !== "starting") this.booting.delete(key);
    else if (providerId !== undefined) this.booting.add(key);
    return phase === "starting" || holdDeadline(stateNode.node) !== undefined ? "starting" : "ready";
  }
}
