import { DescribeSubnetsCommand } from "@aws-sdk/client-ec2";
import { MINUTE } from "../../../model/duration.js";
import { memo } from "../../../model/memo.js";
import { CachedByKey } from "../../cached.js";
import { Unresolved } from "../../findings.js";
import { allPages } from "../../pages.js";
import type { Account } from "../account.js";
import type { Blueprint } from "../blueprint.js";
import type { Ec2NodeClassStatus } from "../schema.js";
import { matchesNothing, termFilters, union } from "./terms.js";

export interface Subnet {
  readonly id: string;
  readonly zone: string;
  readonly zoneID?: string;
}

interface Booking {
  readonly addresses: number;
  readonly until: number;
}

/** By then a node's pods have their addresses, and EC2's count shows it. */
const BOOKING_MS = 2 * MINUTE;
const FULL_MS = 3 * MINUTE;

/** Finds subnets, and keeps count of the addresses that launches are about to take from them. */
export class Subnets {
  private readonly lookups: CachedByKey<Subnet[]>;
  private readonly free = new Map<string, number>();
  private readonly bookings = new Map<string, Set<Booking>>();

  constructor(private readonly account: Account) {
    this.lookups = new CachedByKey(account.cache("subnets", account.settings.subnetRefreshMs));
  }

  async resolve({ spec }: Blueprint): Promise<Pick<Ec2NodeClassStatus, "subnets">> {
    const terms = spec.subnetSelectorTerms;
    const subnets = await this.lookups.get(JSON.stringify(terms), () => this.describe(terms));
    if (subnets.length > 0) return { subnets };
    throw new Unresolved("SubnetsNotFound", matchesNothing("subnetSelectorTerms", terms, "subnet"), { subnets });
  }

  /** The zone's subnet with the most addresses left, if that is at least `addresses`. */
  roomiest(subnets: readonly Subnet[], zone: string, addresses: number): Subnet | undefined {
    const candidates = subnets
      .filter((subnet) => subnet.zone === zone)
      .map((subnet) => ({ subnet, room: this.room(subnet.id) }));
    const [best] = candidates.sort((a, b) => b.room - a.room);
    return best && best.room >= addresses ? best.subnet : undefined;
  }

  /** Gives a function that cancels the booking. */
  book(id: string, addresses: number, forMs = BOOKING_MS): () => void {
    const booking = { addresses, until: this.account.clock.now() + forMs };
    const bookings = memo(this.bookings, id, () => new Set()).add(booking);
    return () => bookings.delete(booking);
  }

  /** For one that EC2 found full, whatever its count says. */
  setAside(id: string): void {
    this.book(id, Number.POSITIVE_INFINITY, FULL_MS);
  }

  private room(id: string): number {
    // A subnet that hasn't been looked up since the process started is given the benefit of the doubt.
    let room = this.free.get(id) ?? Number.MAX_SAFE_INTEGER;
    const bookings = this.bookings.get(id);
    for (const booking of bookings ?? []) {
      if (booking.until > this.account.clock.now()) room -= booking.addresses;
      else bookings?.delete(booking);
    }
    return Math.max(room, 0);
  }

  private describe(terms: Blueprint["spec"]["subnetSelectorTerms"]): Promise<Subnet[]> {
    return union(
      termFilters(terms, "subnet-id").map((Filters) =>
        allPages(async (NextToken) => {
          const page = await this.account.api.ec2.send(
            new DescribeSubnetsCommand({ Filters, MaxResults: 500, NextToken }),
          );
          const subnets = page.Subnets?.map(({ SubnetId: id = "", AvailabilityZone: zone = "", ...subnet }) => {
            if (!subnet.Ipv6Native) this.free.set(id, subnet.AvailableIpAddressCount ?? 0);
            return { id, zone, zoneID: subnet.AvailabilityZoneId };
          });
          return [subnets, page.NextToken];
        }),
      ),
    );
  }
}
