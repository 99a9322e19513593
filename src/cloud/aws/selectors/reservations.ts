import { type CapacityReservation, DescribeCapacityReservationsCommand } from "@aws-sdk/client-ec2";
import { MINUTE } from "../../../model/duration.js";
import { allPages } from "../../calls.js";
import { union } from "../../node-class-conditions.js";
import type { AwsAccount } from "../account.js";
import { ignoring } from "../errors.js";
import type { ResolvedNodeClass } from "../node-class.js";
import type { Ec2NodeClassStatus } from "../schema.js";
import { filter, tagFilters } from "../tags.js";
import type { ResolvedReservation } from "../types/instance-types.js";

type ReservationTerm = NonNullable<ResolvedNodeClass["spec"]["capacityReservationSelectorTerms"]>[number];

/** EC2 starts to end a capacity block's instances 30 minutes before its end, and a drain needs time before that. */
const BLOCK_NOTICE_MS = 40 * MINUTE;

/** Finds capacity reservations, and keeps their free counts between lookups. */
export class Reservations {
  private readonly free = new Map<string, number>();
  private readonly blockEnds = new Map<string, number>();

  constructor(private readonly account: AwsAccount) {}

  /** None is no fault: they come and go. */
  async resolve({ spec }: ResolvedNodeClass): Promise<Pick<Ec2NodeClassStatus, "capacityReservations">> {
    const found = await union((spec.capacityReservationSelectorTerms ?? []).map((term) => this.describe(term)));
    return { capacityReservations: found.length > 0 ? found : undefined };
  }

  freeIn(id: string): number {
    return this.free.get(id) ?? 0;
  }

  /** Counts one launch, or with `Infinity` a reservation that EC2 found full. */
  take(id: string, count = 1): void {
    this.free.set(id, Math.max(this.freeIn(id) - count, 0));
  }

  isExpiring(id: string): boolean {
    return this.account.clock.now() >= (this.blockEnds.get(id) ?? Number.POSITIVE_INFINITY) - BLOCK_NOTICE_MS;
  }

  private async describe({
    id,
    tags,
    ownerID,
    instanceMatchCriteria,
  }: ReservationTerm): Promise<ResolvedReservation[]> {
    const Filters = [
      filter("state", "active"),
      ...tagFilters(tags),
      ...(ownerID ? [filter("owner-id", ownerID)] : []),
      ...(instanceMatchCriteria ? [filter("instance-match-criteria", instanceMatchCriteria)] : []),
    ];
    const found = await allPages(async (NextToken) => {
      const input = { CapacityReservationIds: id ? [id] : undefined, Filters, NextToken };
      const page = await this.account.api.ec2.send(new DescribeCapacityReservationsCommand(input));
      return [page.CapacityReservations, page.NextToken];
    }).catch(ignoring("InvalidCapacityReservationId.NotFound"));
    return (found ?? []).map((reservation) => this.note(reservation));
  }

  private note({
    CapacityReservationId: id = "",
    EndDate: end,
    ...reservation
  }: CapacityReservation): ResolvedReservation {
    const isBlock = reservation.ReservationType === "capacity-block";
    this.free.set(id, reservation.AvailableInstanceCount ?? 0);
    if (isBlock && end) this.blockEnds.set(id, end.getTime());
    return {
      id,
      availabilityZone: reservation.AvailabilityZone ?? "",
      instanceType: reservation.InstanceType ?? "",
      instanceMatchCriteria: reservation.InstanceMatchCriteria ?? "targeted",
      ownerID: reservation.OwnerId ?? "",
      endTime: end?.toISOString().replace(/\.\d+/, ""),
      interruptible: reservation.Interruptible || undefined,
      reservationType: isBlock ? "capacity-block" : "default",
      state: this.isExpiring(id) ? "expiring" : "active",
    };
  }
}
