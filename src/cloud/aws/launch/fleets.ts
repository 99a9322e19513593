import { CreateFleetCommand } from "@aws-sdk/client-ec2";
import * as z from "zod";
import { TokenBucket } from "../../../host/token-bucket.js";
import { MINUTE, SECOND } from "../../../model/duration.js";
import type { Labels } from "../../../model/labels.js";
import { Batcher } from "../../batcher.js";
import type { LaunchAttempt, LaunchRequest } from "../../cloud.js";
import { digest } from "../../digest.js";
import { detailOf } from "../../launch.js";
import type { AwsAccount } from "../account.js";
import { RETRY_FOR_MS, rateOf } from "../api.js";
import { AwsError } from "../errors.js";
import type { Ec2Instance } from "../instance.js";
import { type Instances, VISIBLE_WITHIN_MS } from "../instances.js";
import { type FleetError, type FleetOrder, fleetErrors, fleetInput, fleetInstances } from "./order.js";

/** A claim that waits for an instance. */
export interface FleetRequest {
  readonly order: FleetOrder;
  readonly request: Pick<LaunchRequest, "claim" | "record">;
  readonly annotations: Labels;
}

export interface FleetShare {
  /** If it is absent, it is certain that the claim got none. */
  readonly instance?: Ec2Instance;
  readonly errors: readonly FleetError[];
}

interface FleetOutcome {
  /** In order of id. */
  readonly instances: readonly Ec2Instance[];
  readonly errors: readonly FleetError[];
}

const BATCH = { idleMs: 35, maxMs: SECOND, maxSize: 1000 };
/** A call is made this soon after its claims record it, or not at all. */
const SEND_WITHIN_MS = 30 * SECOND;
/** After this long, an instance that a recorded call made would be showing. */
const SETTLED_AFTER_MS = SEND_WITHIN_MS + RETRY_FOR_MS + VISIBLE_WITHIN_MS;
const LOOK_EVERY_MS = 3 * SECOND;
const KEEP_OUTCOME_MS = 10 * MINUTE;
const NOTHING: FleetOutcome = { instances: [], errors: [] };

/**
 * Makes one `CreateFleet` call for many equal claims. Each claim first records the call's token and its own slot, and
 * gets the instance at that place in order of id. Any process therefore hands out a call's instances the same way.
 */
export class Fleets {
  private readonly batcher: Batcher<FleetRequest, FleetShare>;
  private readonly calls: TokenBucket;
  /** EC2's limit on instances launched. */
  private readonly launches: TokenBucket;
  private readonly outcomes = new Map<string, { readonly at: number; readonly outcome: Promise<FleetOutcome> }>();
  private tokensMade = 0;

  constructor(
    private readonly account: AwsAccount,
    private readonly instances: Instances,
  ) {
    this.batcher = new Batcher(account.clock, BATCH, (entries) => this.runBatch(entries));
    this.calls = new TokenBucket(account.clock, ...rateOf("CreateFleet"));
    this.launches = new TokenBucket(account.clock, 2, 1000);
  }

  launch(entry: FleetRequest): Promise<FleetShare> {
    return this.batcher.add(entry, digest(fleetInput(entry.order, 1)));
  }

  /** The instance that an earlier attempt gave the claim, or undefined once it is certain that there is none. */
  async settle(ticket: FleetSlot, again: () => Promise<FleetRequest>): Promise<Ec2Instance | undefined> {
    const outcome = this.outcomes.get(ticket.token)?.outcome ?? this.keep(ticket.token, this.recover(ticket, again));
    return (await outcome).instances[ticket.slot];
  }

  private async runBatch(entries: readonly FleetRequest[]): Promise<Promise<FleetShare>[]> {
    const { clock } = this.account;
    await Promise.all([this.calls.take(), this.launches.take(undefined, entries.length)]);
    const at = clock.now();
    const token = digest(
      entries.map(({ request }) => request.claim.uid),
      at,
      this.tokensMade++,
    );
    const records = await Promise.allSettled(
      entries.map(({ request, annotations }, slot) =>
        request.record(attemptOf({ token, slot, size: entries.length, at, annotations })),
      ),
    );
    const order = entries[0]?.order;
    const isLate = clock.now() - at > SEND_WITHIN_MS;
    if (order && !isLate && records.every(({ status }) => status === "fulfilled")) {
      const outcome = this.keep(token, this.send(order, entries.length, token));
      return entries.map((_, slot) => outcome.then(({ instances, errors }) => ({ instance: instances[slot], errors })));
    }
    // A record that failed may have been written even so, and its slot can't be given away. The rest start again.
    void this.keep(token, Promise.resolve(NOTHING));
    this.launches.giveBack(entries.length);
    return entries.map((entry, slot) => {
      const record = records[slot];
      if (record?.status === "rejected") return Promise.reject(record.reason);
      return isLate
        ? Promise.reject(new Error("recording the launch on its claims took too long"))
        : this.launch(entry);
    });
  }

  /** It rejects only when the call's effect is unknown. */
  private async send(order: FleetOrder, count: number, token: string): Promise<FleetOutcome> {
    const outcome = await this.call(order, count, token).catch((error): FleetOutcome => {
      if (error instanceof AwsError && error.refused) return { instances: [], errors: [error] };
      throw error;
    });
    this.launches.giveBack(count - outcome.instances.length);
    return outcome;
  }

  private async call(order: FleetOrder, count: number, token: string): Promise<FleetOutcome> {
    const reply = await this.account.api.ec2.send(new CreateFleetCommand(fleetInput(order, count, token)));
    const instances = byId(fleetInstances(order, reply, token, this.account.clock.now()));
    for (const instance of instances) this.instances.remember(instance);
    return { instances, errors: fleetErrors(reply) };
  }

  /** Some of a call's instances may show before the others, and slots mean nothing until all do. */
  private async recover(ticket: FleetSlot, again: () => Promise<FleetRequest>): Promise<FleetOutcome> {
    const { clock } = this.account;
    let settledAt = ticket.at + SETTLED_AFTER_MS;
    for (let looks = 0; ; looks++) {
      const isSettled = clock.now() >= settledAt;
      const found = await this.instances.launchedBy(ticket.token);
      if (found.length >= ticket.size || isSettled)
        return { instances: byId(found.filter(({ ours }) => ours)), errors: [] };
      // A lone claim need not wait: with the same token, the call takes effect at most once. In a batch that would
      // launch for claims that may never have recorded it.
      if (looks === 0 && ticket.size === 1) {
        const entry = await again().catch(() => undefined);
        if (entry) {
          await Promise.all([this.calls.take(), this.launches.take()]);
          const at = clock.now();
          await entry.request.record(attemptOf({ ...ticket, at }));
          settledAt = at + SETTLED_AFTER_MS;
          const outcome = await this.call(entry.order, 1, ticket.token).catch(() => undefined);
          if (outcome) return outcome;
        }
      }
      await clock.sleep(LOOK_EVERY_MS);
    }
  }

  /** A certain outcome is kept, so that a claim which comes back needs no lookup. */
  private keep(token: string, outcome: Promise<FleetOutcome>): Promise<FleetOutcome> {
    const now = this.account.clock.now();
    for (const [old, { at }] of this.outcomes) if (now - at > KEEP_OUTCOME_MS) this.outcomes.delete(old);
    this.outcomes.set(token, { at: now, outcome });
    outcome.catch(() => this.outcomes.delete(token));
    return outcome;
  }
}

function byId(instances: readonly Ec2Instance[]): Ec2Instance[] {
  return instances.toSorted((a, b) => (a.id < b.id ? -1 : 1));
}

const detailSchema = z.object({
  /** The claim gets the batch's instance at this place, in order of id. */
  slot: z.int().nonnegative(),
  size: z.int().positive(),
  /** When it was recorded. */
  at: z.number(),
  /** For the claim: those of the NodeClass as it was then. */
  annotations: z.record(z.string(), z.string()),
});

/** A claim's place in one `CreateFleet` call. All the claims of the call have its token. */
export type FleetSlot = z.output<typeof detailSchema> & { readonly token: string };

function attemptOf({ token, ...detail }: FleetSlot): LaunchAttempt {
  return { token, detail: JSON.stringify(detail) };
}

export function ticketOf(attempt: LaunchAttempt): FleetSlot {
  return { token: attempt.token, ...detailOf(attempt, detailSchema) };
}
