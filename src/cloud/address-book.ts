import type { Clock } from "../host/clock.js";
import { MINUTE } from "../model/duration.js";
import { memo } from "../model/memo.js";

interface Booking {
  readonly addresses: number;
  readonly until: number;
}

/** By then a node's pods have their addresses, and the cloud's count shows it. */
const BOOKING_MS = 2 * MINUTE;
const FULL_MS = 3 * MINUTE;

/** Keeps count of each subnet's free addresses, less those that launches are about to take. */
export class AddressBook {
  /** As the cloud last gave them, by subnet. */
  protected readonly free = new Map<string, number>();
  private readonly bookings = new Map<string, Set<Booking>>();

  constructor(private readonly clock: Clock) {}

  /** The zone's subnet with the most addresses left, if that is at least `addresses`. */
  roomiest<Subnet extends { readonly id: string; readonly zone: string }>(
    subnets: readonly Subnet[],
    zone: string,
    addresses: number,
  ): Subnet | undefined {
    const candidates = subnets
      .filter((subnet) => subnet.zone === zone)
      .map((subnet) => ({ subnet, room: this.room(subnet.id) }));
    const [best] = candidates.sort((a, b) => b.room - a.room);
    return best && best.room >= addresses ? best.subnet : undefined;
  }

  /** Gives a function that cancels the booking. */
  book(id: string, addresses: number, forMs = BOOKING_MS): () => void {
    const booking = { addresses, until: this.clock.now() + forMs };
    const bookings = memo(this.bookings, id, () => new Set()).add(booking);
    return () => bookings.delete(booking);
  }

  /** For one that a launch found full, whatever its count says. */
  setAside(id: string): void {
    this.book(id, Number.POSITIVE_INFINITY, FULL_MS);
  }

  private room(id: string): number {
    // A subnet that hasn't been looked up since the process started is given the benefit of the doubt.
    let room = this.free.get(id) ?? Number.MAX_SAFE_INTEGER;
    const bookings = this.bookings.get(id);
    for (const booking of bookings ?? []) {
      if (booking.until > this.clock.now()) room -= booking.addresses;
      else bookings?.delete(booking);
    }
    return Math.max(room, 0);
  }
}
