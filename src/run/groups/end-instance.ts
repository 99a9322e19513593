import { FencedError } from "../../kube/fence.js";
import type { GroupContext } from "./groups.js";
import { reread } from "./listing.js";
import type { Roster, Seat } from "./roster.js";

/**
 * Ends one instance by its id, unless its group is at its minimum or `isSafe` says no at the last moment. It gives true
 * once the instance is leaving. The call has no token, so the group is always read first.
 */
export function endInstance(
  context: GroupContext,
  roster: Roster,
  seat: Seat,
  isSafe: () => boolean,
): Promise<boolean> {
  const { groups, clock } = context;
  return roster.change(async () => {
    const { desired, minSize } = await reread(context, roster);
    if (!seat.instance || !roster.live().includes(seat)) return true;
    if (desired <= minSize || !isSafe()) return false;
    if (!context.leading()) throw new FencedError();
    await groups.cloud.terminate(seat.instance.providerId);
    roster.ended(seat, clock.now());
    groups.touch(roster);
    return true;
  });
}
