import { MINUTE, SECOND } from "../../../model/duration.js";
import type { Instance, InstanceNotice } from "../../cloud.js";
import { SHORTAGE_MS, shortagesOf } from "../../launch.js";
import type { AzureAccount } from "../account.js";
import { AzureError, absent, type ErrorDetail } from "../errors.js";
import { errorTableOf } from "../launch/error-table.js";
import type { LiveMarket } from "../types/live-market.js";
import { CREATION_MS, createdAt, instanceOf, phaseOf } from "./machine.js";
import type { Machines } from "./machines.js";
import type { PlainVms } from "./plain-vms.js";

const TICK_MS = 10 * SECOND;
const IDLE_MS = MINUTE;

/**
 * Finds nodes that failed after their launch returned, and machines that lost their VM. One listing serves them all, and
 * it needs no memory of who launched them.
 */
export class FailureWatch {
  private dueAt = 0;
  private lookedAt = 0;
  /** When each was last told of. A notice is repeated in case its claim did not have the provider id yet. */
  private told = new Map<string, number>();

  constructor(
    private readonly account: AzureAccount,
    private readonly machines: Machines,
    private readonly plainVms: PlainVms,
    private readonly market: LiveMarket,
  ) {}

  /** A node is being created. */
  wake(): void {
    this.dueAt = 0;
  }

  async poll(handle: (notice: InstanceNotice) => Promise<void>, signal: AbortSignal): Promise<void> {
    const { clock } = this.account;
    await clock.sleep(TICK_MS, signal);
    const now = clock.now();
    if (signal.aborted || now < this.dueAt) return;
    // Each page of a listing costs a call that a waiting launch could have had.
    if (now < this.lookedAt + IDLE_MS && this.machines.isThrottled()) return;
    this.lookedAt = now;
    this.dueAt = now + IDLE_MS;
    this.told = new Map([...this.told].filter(([, at]) => now - at < IDLE_MS));
    for (const notice of await (this.account.settings.vms ? this.vmNotices() : this.machineNotices())) {
      if (this.told.has(notice.instanceId)) continue;
      await handle(notice);
      this.told.set(notice.instanceId, now);
    }
  }

  private async vmNotices(): Promise<InstanceNotice[]> {
    const notices: InstanceNotice[] = [];
    for (const { name, hasFailed } of await this.plainVms.unsettled()) {
      if (!hasFailed) this.wake();
      const { instance, error } = (hasFailed && (await this.plainVms.read(name))) || {};
      if (instance?.state === "failed") notices.push(await this.failureOf(instance, error));
    }
    return notices;
  }

  private async machineNotices(): Promise<InstanceNotice[]> {
    const now = this.account.clock.now();
    const notices: InstanceNotice[] = [];
    for (const machine of (await this.machines.list().catch(absent)) ?? []) {
      const instance = instanceOf(machine, this.account);
      if (!instance) continue;
      const phase = phaseOf(machine, now);
      if (phase === "creating" && now - (createdAt(machine) ?? now) < CREATION_MS) this.wake();
      if (phase === "neverStarted")
        notices.push(await this.failureOf(instance, machine.properties?.status?.provisioningError));
      if (phase === "vmDeleted") notices.push(lossOf(instance));
    }
    return notices;
  }

  /** It is drained, since a young node whose update failed looks the same, and may hold pods. */
  private async failureOf(instance: Instance, detail: ErrorDetail | undefined): Promise<InstanceNotice> {
    const { code, message } = new AzureError(0, detail);
    const table = errorTableOf(await this.market.skus.getWithoutWaiting());
    const shortages = shortagesOf(table, { code, message, offerings: [instance] });
    // Whatever the cause, the next plan must not ask for the very same at once.
    const soldOutForMs = shortages.length > 0 ? undefined : SHORTAGE_MS;
    return {
      instanceId: idOf(instance),
      action: "drain",
      reason: "AsyncProvisioningError",
      message,
      shortages,
      soldOutForMs,
    };
  }
}

function lossOf(instance: Instance): InstanceNotice {
  const base = { instanceId: idOf(instance), action: "force" } as const;
  return instance.capacityType === "spot"
    ? { ...base, reason: "SpotInterrupted", message: "Azure has evicted the VM", soldOutForMs: SHORTAGE_MS }
    : { ...base, reason: "InstanceTerminating", message: "The machine's VM has been deleted" };
}

function idOf({ providerId }: Instance): string {
  return providerId.split(/[/.]/).at(-1) ?? "";
}
