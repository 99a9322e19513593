import {
  DeleteMessageCommand,
  GetQueueUrlCommand,
  type Message,
  ReceiveMessageCommand,
  SQSClient,
} from "@aws-sdk/client-sqs";
import { messageOf } from "../../../model/errors.js";
import type { Notice } from "../../cloud.js";
import type { AwsApi } from "../api.js";
import { noticesOf } from "./events.js";

/** The longest wait that SQS allows. */
export const WAIT_SECONDS = 20;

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
  async poll(handle: (notice: Notice) => Promise<void>, abortSignal: AbortSignal): Promise<void> {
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
    handle: (notice: Notice) => Promise<void>,
  ): Promise<void> {
    const notices = noticesOf(Body);
    if (!notices)
      this.api.connection.log.warn({ messageId: MessageId }, "dropped a queue message that is no EventBridge event");
    for (const notice of notices ?? []) await handle(notice);
    await this.sqs.send(new DeleteMessageCommand({ QueueUrl: this.url, ReceiptHandle }));
  }
}
