/** One group as the cloud last showed it, with our own writes laid on top. */
import { type Group, type GroupInstance, type LaunchFailure, liveInstances } from "../../cloud/groups.js";
import { afterFailure, type Streak } from "../../host/backoff.js";
import { MINUTE } from "../../model/duration.js";
import type { Blocker } from "../../model/move.js";
import type { ObservedTemplate } from "./observed-template.js";
import type { GroupSettings } from "./settings.js";

/** One unit of a group's size. It keeps its key from placeholder to instance to node. */
export interface GroupSlot {
  readonly key: string;
  /** Until it has an instance, the one that was planned. */
  zone: string;
  instance?: GroupInstance;
  /** Nothing is planned on one that has `failed`: the cloud gave up on it, or its node is overdue or lost. */
  state: "coming" | "serving" | "failed";
  /** When it was asked for, or its instance was first listed, or its node was lost. */
  since: number;
  /** Its instance was there when this process first saw the group, so `since` is not its age. */
  readonly inherited?: boolean;
  /** This process asked for it. */
  ordered?: boolean;
  /** The pods it was ordered for. They stay only if its instance came in another zone, which had to catch up first. */
  wantedBy?: readonly string[];
  /** This process protected its instance. The mark on its Node may be deleted with the Node. */
  guarded?: boolean;
  /** When we ended its instance. A listing may show it alive for a little longer. */
  endedAt?: number;
  /** What keeps its node from being removed. */
  kept?: Blocker;
}

export const NOT_JUDGED: Blocker = { rule: "next scan", message: "it waits for the next scan of its group" };
const STALE_READ_MS = MINUTE;

/** Keeps a group that failed to grow out of plans, for longer each time. */
class GroupBackoff {
  /** The failure that began the backoff, for as long as it lasts. */
  cause?: LaunchFailure;
  private streak?: Streak;

  /** Failures within one pause are those of one scale-up, and count once. */
  fail(cause: LaunchFailure, now: number, settings: GroupSettings): void {
    if (this.cause) return;
    const { backoffMs: baseMs, maxBackoffMs: maxMs, backoffResetMs: forgetMs } = settings;
    this.streak = afterFailure(this.streak, now, { baseMs, maxMs, forgetMs });
    this.cause = cause;
  }

  /** Ends a pause whose time is up, and says whether it did. */
  expire(now: number): boolean {
    if (!this.cause || now < (this.streak?.until ?? 0)) return false;
    this.cause = undefined;
    return true;
  }
}

export class GroupState {
  slots: GroupSlot[] = [];
  observed?: ObservedTemplate;
  /** One of its instances has had a Node here, so the group is this cluster's and not only tagged as such. */
  hasJoined = false;
  /** The log has said that its instances may be another cluster's. */
  isDoubted = false;
  /** How many of its nodes have served, and are not Ready now. */
  unready = 0;
  readonly backoff = new GroupBackoff();
  /** Zones in which the group seems unable to launch, and until when. */
  readonly shunned = new Map<string, number>();
  /** When it last grew, lost a node, and failed to lose one. */
  readonly last = { add: -Infinity, delete: -Infinity, failure: -Infinity };
  /** Rises as a change begins and as it ends, so that a listing which overlaps it is passed over. */
  changes = 0;
  /** How many listings in a row have lacked it. */
  absences = 0;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    public group: Group,
    private readonly newKey: () => string,
    now: number,
  ) {
    this.slots = group.instances.map((instance) => ({ ...this.slotFor(instance, now), inherited: true }));
    this.fitPlaceholders(now);
  }

  get name(): string {
    return this.group.name;
  }

  get isChanging(): boolean {
    return this.changes % 2 === 1;
  }

  placeholders(state?: GroupSlot["state"]): GroupSlot[] {
    return this.slots.filter((slot) => !slot.instance && (state ?? slot.state) === slot.state);
  }

  /** The slots that count towards the group's desired size. */
  live(): GroupSlot[] {
    return this.slots.filter(({ instance }) => !instance?.terminating);
  }

  /** A size is set as a number, so each change waits for the last and reads the group afresh. */
  change<T>(act: () => Promise<T>): Promise<T> {
    const done = this.turn.then(() => {
      this.changes++;
      return act().finally(() => this.changes++);
    });
    this.turn = done.catch(() => {});
    return done;
  }

  /** Gives the zones that a launch passed over for a fuller one, which the cloud does only when it must. */
  update(group: Group, now: number): string[] {
    // A template that can't be read now still describes the nodes on their way. The problem keeps others from being asked for.
    this.group = { ...group, template: group.template ?? this.group.template };
    const unassigned = new Map(group.instances.map((instance) => [instance.providerId, instance]));
    this.slots = this.slots.filter((slot) => {
      if (!slot.instance) return true;
      const instance = unassigned.get(slot.instance.providerId);
      if (!instance) return false;
      const isOver = slot.instance.terminating && !instance.terminating;
      // A warm pool can give the same instance back.
      if (isOver && now >= (slot.endedAt ?? -Infinity) + STALE_READ_MS) return false;
      if (!isOver) slot.instance = instance;
      return unassigned.delete(instance.providerId);
    });
    const missed = this.assignArrivals([...unassigned.values()], now);
    this.fitPlaceholders(now);
    return missed;
  }

  /** Records a size that we set. */
  resized(desired: number, now: number): void {
    this.group = { ...this.group, desired };
    this.fitPlaceholders(now);
  }

  ended(slot: GroupSlot, now: number): void {
    slot.instance &&= { ...slot.instance, terminating: true };
    slot.endedAt = now;
    this.resized(this.group.desired - 1, now);
  }

  private assignArrivals(arrivals: readonly GroupInstance[], now: number): string[] {
    const open = new Set([...this.placeholders("coming"), ...this.placeholders("failed")]);
    const take = (instance: GroupInstance, suits: (slot: GroupSlot) => boolean): GroupSlot | undefined => {
      const slot = instance.terminating ? undefined : [...open].find(suits);
      if (slot) open.delete(slot);
      return slot;
    };
    const asPlanned = arrivals.map((instance) =>
      take(instance, ({ zone, state }) => zone === instance.zone && state === "coming"),
    );
    const countIn = (zone: string): number => liveInstances(this.group).filter((each) => each.zone === zone).length;
    const missed: string[] = [];
    for (const [index, instance] of arrivals.entries()) {
      const slot = asPlanned[index] ?? take(instance, () => true);
      if (!slot) {
        this.slots.push(this.slotFor(instance, now));
        continue;
      }
      const isPassedOver = countIn(instance.zone) > countIn(slot.zone) + 1;
      if (slot.ordered && isPassedOver) missed.push(slot.zone);
      const wantedBy = isPassedOver || slot.zone === instance.zone ? undefined : slot.wantedBy;
      Object.assign(slot, { ...this.slotFor(instance, now), key: slot.key, wantedBy });
    }
    return missed;
  }

  private slotFor(instance: GroupInstance, since: number): GroupSlot {
    const key = instance.providerId.slice(instance.providerId.lastIndexOf("/") + 1);
    return { key, zone: instance.zone, instance, state: "coming", since, kept: NOT_JUDGED };
  }

  /** There is one for each instance that the desired size lacks. Failed ones are the first to go. */
  private fitPlaceholders(now: number): void {
    const lacking = this.group.desired - this.live().length;
    const surplus = [...this.placeholders("failed"), ...this.placeholders("coming").reverse()].slice(
      0,
      Math.max(-lacking, 0),
    );
    this.slots = this.slots.filter((slot) => !surplus.includes(slot));
    const zone = this.group.template?.types[0].offerings[0]?.zone ?? "";
    for (let added = 0; added < lacking; added++)
      this.slots.push({ key: this.newKey(), zone, state: "coming", since: now });
  }
}
