import type { Cached } from "../cached.js";
import type { Account } from "./account.js";
import { Instances } from "./instances.js";
import { AttachCommands } from "./launch/attach-command.js";
import { VSwitches } from "./selectors/vswitches.js";
import type { Market } from "./types/catalog.js";
import { liveMarket } from "./types/live-market.js";

/** The provider's caches and batchers, which all NodeClasses share. */
export interface Parts {
  readonly account: Account;
  readonly market: Cached<Market>;
  readonly vSwitches: VSwitches;
  readonly instances: Instances;
  readonly attachCommands: AttachCommands;
}

export function partsOf(account: Account): Parts {
  return {
    account,
    market: liveMarket(account),
    vSwitches: new VSwitches(account),
    instances: new Instances(account),
    attachCommands: new AttachCommands(account),
  };
}
