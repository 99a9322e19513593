import { DescribeInstanceStatusCommand, DescribeSpotInstanceRequestsCommand } from "@aws-sdk/client-ec2";
import { HOUR, MINUTE, SECOND } from "../../../model/duration.js";
import { messageOf } from "../../../model/errors.js";
import { allPages } from "../../calls.js";
import type { InstanceNotice } from "../../cloud.js";
import { isDenied } from "../errors.js";
import { RESERVATION_ID } from "../names.js";
import type { AwsServices } from "../services.js";
import { filter } from "../tags.js";
import { InterruptionQueue, SPOT_INTERRUPTION, scheduledChange } from "./events.js";

const CHECK_EVERY_MS = MINUTE;
const SPOT_CHECK_MS = 10 * SECOND;
/** A reboot fails the checks for less than this. */
const IMPAIRED_FOR_MS = 2 * MINUTE;

/** All that AWS has to say of running instances: queued events, failed status checks and capacity blocks that end. */
export class Notices {
  private readonly queue?: InterruptionQueue;
  private checkDueAt = 0;
  private spotDeniedUntil = 0;

  constructor(private readonly services: AwsServices) {
    const { api, settings } = services.account;
    if (settings.interruptionQueue) this.queue = new InterruptionQueue(api, settings.interruptionQueue);
  }

  async poll(handle: (notice: InstanceNotice) => Promise<void>, signal: AbortSignal): Promise<void> {
    const { clock, log } = this.services.account;
    if (clock.now() >= this.checkDueAt) {
      this.checkDueAt = clock.now() + CHECK_EVERY_MS;
      // A spot warning gives two minutes, so the queue never waits for this.
      void this.check(handle).catch((error) =>
        log.warn({ error: messageOf(error) }, "could not check instances' status"),
      );
    }
    if (!this.queue) {
      await clock.sleep(SPOT_CHECK_MS, signal);
      return signal.aborted ? undefined : this.checkSpotRequests(handle);
    }
    await this.queue.poll(handle, signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
  }

  private async check(handle: (notice: InstanceNotice) => Promise<void>): Promise<void> {
    const { instances, reservations } = this.services;
    for (const { id, view } of instances.running()) {
      if (!reservations.isExpiring(view.labels?.[RESERVATION_ID] ?? "")) continue;
      await handle({
        instanceId: id,
        action: "drain",
        reason: "CapacityBlockExpiring",
        message: "Its capacity block is about to end",
      });
    }
    for (const notice of this.queue ? [] : await this.scheduledEvents()) await handle(notice);
    for (const kind of ["instance", "system"] as const) {
      for (const instanceId of await this.impaired(kind)) {
        await handle({
          instanceId,
          action: "repair",
          reason: "InstanceUnhealthy",
          message: `It fails EC2's ${kind} status check`,
        });
      }
    }
  }

  /** With no queue, a spot request's status is the only sign of an interruption that can be read from outside. */
  private async checkSpotRequests(handle: (notice: InstanceNotice) => Promise<void>): Promise<void> {
    const { account, instances } = this.services;
    const { api, clock, log } = account;
    const spot = new Set(instances.running().flatMap(({ id, view }) => (view.capacityType === "spot" ? id : [])));
    if (spot.size === 0 || clock.now() < this.spotDeniedUntil) return;
    const Filters = [filter("status-code", "marked-for-termination", "marked-for-stop")];
    const marked = await allPages(async (NextToken) => {
      const page = await api.ec2.send(
        new DescribeSpotInstanceRequestsCommand({ Filters, MaxResults: 1000, NextToken }),
      );
      return [page.SpotInstanceRequests, page.NextToken];
    }).catch((error) => {
      // Karpenter's policy lacks this call.
      if (!isDenied(error)) throw error;
      this.spotDeniedUntil = clock.now() + HOUR;
      log.warn(
        { permission: "ec2:DescribeSpotInstanceRequests" },
        "with no queue and no permission, spot nodes end undrained",
      );
      return [];
    });
    for (const { InstanceId = "" } of marked)
      if (spot.has(InstanceId)) await handle({ instanceId: InstanceId, ...SPOT_INTERRUPTION });
  }

  private scheduledEvents(): Promise<InstanceNotice[]> {
    const Filters = [
      filter(
        "event.code",
        "instance-reboot",
        "system-reboot",
        "system-maintenance",
        "instance-retirement",
        "instance-stop",
      ),
    ];
    return allPages(async (NextToken) => {
      const page = await this.services.account.api.ec2.send(
        new DescribeInstanceStatusCommand({ Filters, MaxResults: 1000, NextToken }),
      );
      const notices = page.InstanceStatuses?.flatMap(({ InstanceId = "", Events = [] }) => {
        // EC2 goes on listing an event that is over, and says so at the start of its description.
        const event = Events.find(({ Description = "" }) => !/^\[(Completed|Canceled)\]/.test(Description));
        return event ? scheduledChange(InstanceId, event.Code) : [];
      });
      return [notices, page.NextToken];
    });
  }

  private impaired(kind: "instance" | "system"): Promise<string[]> {
    const { api, clock } = this.services.account;
    const Filters = [filter(`${kind}-status.status`, "impaired")];
    return allPages(async (NextToken) => {
      const page = await api.ec2.send(new DescribeInstanceStatusCommand({ Filters, MaxResults: 1000, NextToken }));
      const ids = page.InstanceStatuses?.flatMap(({ InstanceId, InstanceStatus, SystemStatus }) => {
        const { Details = [] } = (kind === "instance" ? InstanceStatus : SystemStatus) ?? {};
        const hasLasted = Details.some(
          ({ Status, ImpairedSince }) => Status === "failed" && clock.now() - Number(ImpairedSince) >= IMPAIRED_FOR_MS,
        );
        return (hasLasted && InstanceId) || [];
      });
      return [ids, page.NextToken];
    });
  }
}
