/** Cluster Autoscaler's scale-down timers. They say which nodes a disruption pass may take, and write nothing. */
import type { Surveyed } from "../../decide/groups/unneeded.js";
import { formatDuration, MINUTE, SECOND } from "../../model/duration.js";
import type { Hold } from "../../model/move.js";
import { isReady } from "../../model/node.js";
import { snapshotOf } from "../disruption/inspect.js";
import type { GroupContext, Seating } from "./groups.js";
import { DELETION_CANDIDATE } from "./marks.js";
import { NOT_JUDGED, type Roster } from "./roster.js";
import { totalsOf } from "./settings.js";

/** Some holds lapse with time alone. */
const RESURVEY_MS = MINUTE;
const DEADLINE_MS = MINUTE;
const DISABLED: Hold = { rule: "policy", message: "--scale-down-enabled is false" };
const UNREADY: Hold = { rule: "unready", message: "it is not Ready, and goes by --scale-down-unready-time" };
const CATCHING_UP: Hold = {
  rule: "cooldown",
  message: "its zone must catch up before a pending pod's zone gets a node",
};

export class Timers {
  /** By node, since when it has been unneeded. */
  unneeded = new Map<string, number>();
  /** Why each other node stays. */
  holds: Surveyed["holds"] = new Map();
  /** Unready nodes whose time is up. No pass takes those. */
  overdue: string[] = [];
  private replaceable = new Map<string, number>();
  private last?: { readonly revision: number; readonly at: number };

  constructor(private readonly context: GroupContext) {}

  async advance(): Promise<void> {
    const { groups } = this.context;
    await this.survey();
    const kept = new Map<Seating["seat"], Hold | undefined>();
    const released = new Map<Roster, number>();
    this.overdue = [];
    for (const name of [...this.unneeded.keys(), ...this.holds.keys()]) {
      const seating = groups.seating(name);
      if (!seating) continue;
      const { roster, seat } = seating;
      // A pass takes nodes in an order of its own, so it gets only as many as leave the zones even.
      const waits = roster.group.evensZones && (released.get(roster) ?? 0) >= groups.settings.parallelism;
      const hold = this.holdOf(name, seating) ?? (waits ? NOT_JUDGED : undefined);
      if (!hold) released.set(roster, (released.get(roster) ?? 0) + 1);
      kept.set(seat, hold);
    }
    for (const { roster, seat } of [...groups.rosters.values()].flatMap((roster) =>
      roster.seats.map((seat) => ({ roster, seat })),
    )) {
      const hold = kept.has(seat) ? kept.get(seat) : groups.settings.scalesDown ? NOT_JUDGED : DISABLED;
      if (hold?.message === seat.kept?.message) continue;
      seat.kept = hold;
      groups.touch(roster);
    }
  }

  /** What holds every node of the group, or of all groups. */
  cooldown(roster?: Roster): Hold | undefined {
    const { groups, clock } = this.context;
    const { settings, halt } = groups;
    if (!settings.scalesDown) return DISABLED;
    if (halt) return { rule: "halted", message: halt };
    const concerned = settings.delaysPerGroup ? (roster ? [roster] : []) : [...groups.rosters.values()];
    const delays = { add: settings.afterAddMs, delete: settings.afterDeleteMs, failure: settings.afterFailureMs };
    const cause = (["add", "delete", "failure"] as const).find((kind) =>
      concerned.some(({ last }) => clock.now() < last[kind] + delays[kind]),
    );
    return cause && { rule: "cooldown", message: `--scale-down-delay-after-${cause} has not passed` };
  }

  private async survey(): Promise<void> {
    const { groups, cluster, clock, decider } = this.context;
    const { revision } = cluster;
    const now = clock.now();
    if (revision === this.last?.revision && now < this.last.at + RESURVEY_MS) return;
    const hasNodes = groups.settings.scalesDown && groups.members().some(({ node }) => node);
    const input = { now, unneeded: [...this.unneeded.keys()], floors: totalsOf(groups.settings, "min") };
    const { unneeded, replaceable, holds } = hasNodes
      ? await decider.decide("unneeded", { ...input, snapshot: snapshotOf(cluster) }, DEADLINE_MS)
      : { unneeded: [], replaceable: [], holds: new Map() };
    const inherited = (name: string): number | undefined => (this.last ? undefined : this.taintedAt(name));
    this.unneeded = new Map(unneeded.map((name) => [name, this.unneeded.get(name) ?? inherited(name) ?? now]));
    this.replaceable = new Map(replaceable.map((name) => [name, this.replaceable.get(name) ?? now]));
    this.holds = holds;
    this.last = { revision, at: now };
  }

  /** A timer outlives its process in the soft taint. */
  private taintedAt(name: string): number | undefined {
    const value = this.context.cluster.nodes.get(name)?.taints.find(({ key }) => key === DELETION_CANDIDATE)?.value;
    return Number(value) * SECOND || undefined;
  }

  private holdOf(name: string, { roster, seat }: Seating): Hold | undefined {
    const { groups, clock } = this.context;
    const since = this.unneeded.get(name) ?? this.replaceable.get(name);
    const [node, rules] = [groups.nodeOf(seat), groups.poolOf(roster)?.group?.scaleDown];
    if (since === undefined || !node || !rules) return this.holds.get(name) ?? NOT_JUDGED;
    if (roster.absences > 0) return { rule: "halted", message: "the last listing lacked its group" };
    const cooldown = this.cooldown(roster);
    if (!isReady(node)) {
      const unreadySince = node.conditions.find(({ type }) => type === "Ready")?.since ?? 0;
      const isDue = this.unneeded.has(name) && clock.now() >= Math.max(since, unreadySince) + rules.unreadyMs;
      if (isDue && !cooldown && groups.settings.removesUnready) this.overdue.push(name);
      return UNREADY;
    }
    if (this.isCatchingUp({ roster, seat })) return CATCHING_UP;
    if (clock.now() >= since + rules.unneededMs) return cooldown;
    return { rule: "consolidateAfter", message: `it has not been unneeded for ${formatDuration(rules.unneededMs)}` };
  }

  /** Were it removed, the next launch would take its place, and so on for ever. It goes once the group stops growing. */
  private isCatchingUp({ roster, seat }: Seating): boolean {
    const { groups, cluster, clock } = this.context;
    const pods = seat.wantedBy?.flatMap((id) => cluster.pods.get(id)?.pod ?? []) ?? [];
    return pods.some(({ nodeName }) => !nodeName) && clock.now() < roster.last.add + groups.settings.provisionMs;
  }
}
