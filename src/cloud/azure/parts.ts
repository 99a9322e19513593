import type { Account } from "./account.js";
import { Images } from "./images/lookup.js";
import { Machines } from "./instances/machines.js";
import { PlainVms } from "./instances/plain-vms.js";
import { MachineWatch } from "./instances/watch.js";
import { LiveMarket } from "./types/live-market.js";

/** The provider's caches and batchers, which all NodeClasses share. */
export interface Parts {
  readonly account: Account;
  readonly market: LiveMarket;
  readonly images: Images;
  readonly machines: Machines;
  readonly plainVms: PlainVms;
  readonly watch: MachineWatch;
}

export function partsOf(account: Account): Parts {
  const market = new LiveMarket(account);
  const machines = new Machines(account);
  const watch = new MachineWatch(account, machines, market);
  return { account, market, machines, watch, images: new Images(account), plainVms: new PlainVms(account) };
}
