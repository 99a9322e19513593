import {
  DeleteMessageCommand,
  GetQueueUrlCommand,
  type Message,
  ReceiveMessageCommand,
  SQSClient,
} from "@aws-sdk/client-sqs";
import * as z from "zod";
import { messageOf } from "../../../model/errors.js";
import type { InstanceNotice } from "../../cloud.js";
import { SHORTAGE_MS } from "../../launch.js";
import type { AwsApi } from "../api.js";

const eventSchema = z.object({
  source: z.string(),
  "detail-type": z.string(),
  detail: z
    .object({
      "instance-id": z.string(),
      state: z.string(),
      service: z.string(),
      eventTypeCategory: z.string(),
      eventTypeCode: z.string(),
      affectedEntities: z.array(z.object({ entityValue: z.string().optional() })),
    })
    .partial(),
});

type EventMeaning = Omit<InstanceNotice, "instanceId">;

export const SPOT_INTERRUPTION: EventMeaning = {
  action: "drain",
  reason: "SpotInterrupted",
  message: "EC2 is taking the spot instance back",
  soldOutForMs: SHORTAGE_MS,
};

const WARNINGS: ReadonlyMap<string, EventMeaning> = new Map([
  ["EC2 Spot Instance Interruption Warning", SPOT_INTERRUPTION],
  [
    "EC2 Capacity Reservation Instance Interruption Warning",
    {
      action: "drain",
      reason: "CapacityReservationInstanceInterrupted",
      message: "The owner of the capacity reservation is taking it back",
      soldOutForMs: SHORTAGE_MS,
    },
  ],
  [
    "EC2 Instance Rebalance Recommendation",
    {
      action: "inform",
      reason: "SpotRebalanceRecommendation",
      message: "The spot instance is at risk of interruption",
    },
  ],
]);

const STATE_REASONS: ReadonlyMap<string, string> = new Map([
  ["stopping", "InstanceStopping"],
  ["stopped", "InstanceStopping"],
  ["shutting-down", "InstanceTerminating"],
  ["terminated", "InstanceTerminating"],
]);

/** What one EventBridge event says of instances. Undefined if the text is no such event. */
export function noticesOf(body: string): InstanceNotice[] | undefined {
  const event = parseEvent(body);
  if (!event) return undefined;
  const { source, "detail-type": type, detail } = event;
  if (source === "aws.health" && detail.service === "EC2" && detail.eventTypeCategory === "scheduledChange") {
    const ids = (detail.affectedEntities ?? []).flatMap(({ entityValue }) => entityValue ?? []);
    return ids.map((instanceId) => scheduledChange(instanceId, detail.eventTypeCode));
  }
  const instanceId = detail["instance-id"];
  if (source !== "aws.ec2" || !instanceId) return [];
  const reason =
    type === "EC2 Instance State-change Notification" && STATE_REASONS.get(detail.state?.toLowerCase() ?? "");
  if (reason) return [{ instanceId, action: "drain", reason, message: `The instance is ${detail.state}` }];
  const meaning = WARNINGS.get(type);
  return meaning ? [{ instanceId, ...meaning }] : [];
}

export function scheduledChange(instanceId: string, code = "a change"): InstanceNotice {
  return {
    instanceId,
    action: "retire",
    reason: "InstanceUnhealthy",
    message: `AWS has scheduled ${code} for the instance`,
  };
}

function parseEvent(body: string): z.output<typeof eventSchema> | undefined {
  try {
    return eventSchema.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}

/** The longest wait that SQS allows. */
const WAIT_SECONDS = 20;

/** The SQS queue that EventBridge sends EC2's events to. */
export class InterruptionQueue {
  private readonly sqs: SQSClient;
  private url?: string;

  constructor(
    private readonly api: AwsApi,
    private readonly nameOrUrl: string,
  ) {
    this.sqs = api.client(SQSClient, { useQueueUrlAsEndpoint: false });
    if (nameOrUrl.includes("://")) this.url = nameOrUrl;
  }

  /** A message whose handling fails stays in the queue, and comes again. */
  async poll(handle: (notice: InstanceNotice) => Promise<void>, abortSignal: AbortSignal): Promise<void> {
    this.url ??= await this.findUrl(abortSignal);
    const input = { QueueUrl: this.url, MaxNumberOfMessages: 10, WaitTimeSeconds: WAIT_SECONDS, VisibilityTimeout: 20 };
    const { Messages = [] } = await this.sqs.send(new ReceiveMessageCommand(input), { abortSignal });
    const results = await Promise.allSettled(Messages.map((message) => this.deliver(message, handle)));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  private async findUrl(abortSignal: AbortSignal): Promise<string | undefined> {
    const reply = await this.sqs
      .send(new GetQueueUrlCommand({ QueueName: this.nameOrUrl }), { abortSignal })
      .catch((error) => {
        throw new Error(`INTERRUPTION_QUEUE is ${JSON.stringify(this.nameOrUrl)}: ${messageOf(error)}`);
      });
    return reply.QueueUrl;
  }

  private async deliver(
    { Body = "", MessageId, ReceiptHandle }: Message,
    handle: (notice: InstanceNotice) => Promise<void>,
  ): Promise<void> {
    const notices = noticesOf(Body);
    if (!notices)
      this.api.connection.log.warn({ messageId: MessageId }, "dropped a queue message that is no EventBridge event");
    for (const notice of notices ?? []) await handle(notice);
    await this.sqs.send(new DeleteMessageCommand({ QueueUrl: this.url, ReceiptHandle }));
  }
}
