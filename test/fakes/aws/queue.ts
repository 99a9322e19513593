import { createHash } from "node:crypto";
import * as sqs from "@aws-sdk/client-sqs";
import { SECOND } from "../../../src/model/duration.js";
import { ACCOUNT, QUEUE, REGION } from "./account.js";
import type { FakeAws } from "./aws.js";
import { Refusal } from "./wire.js";

const LOOK_EVERY_MS = 500;

/** The SQS queue that EventBridge writes to. */
export class FakeQueue {
  /** Those that nobody has deleted. */
  messages: { id: string; body: string; visibleAt: number }[] = [];

  constructor(private readonly aws: FakeAws) {
    const actions = {
      GetQueueUrl: ({ QueueName }) => {
        if (QueueName !== QUEUE) throw new Refusal("QueueDoesNotExist", "The specified queue does not exist.");
        return { QueueUrl: `https://sqs.invalid/${ACCOUNT}/${QUEUE}` };
      },
      ReceiveMessage: (input, signal) => this.receive(input, signal),
      DeleteMessage: ({ ReceiptHandle }) => {
        this.messages = this.messages.filter(({ id }) => id !== ReceiptHandle);
      },
    };
    aws.add({ name: "sqs", protocol: "json", sdk: sqs, actions });
  }

  send(body: string): void {
    this.messages.push({ id: this.aws.id("message"), body, visibleAt: 0 });
  }

  sendEvent(type: string, detail: object, source = "aws.ec2"): void {
    this.send(JSON.stringify({ version: "0", source, "detail-type": type, account: ACCOUNT, region: REGION, detail }));
  }

  warnOfSpotInterruption(instanceId: string): void {
    this.sendEvent("EC2 Spot Instance Interruption Warning", {
      "instance-id": instanceId,
      "instance-action": "terminate",
    });
  }

  private async receive(
    { WaitTimeSeconds = 0, VisibilityTimeout = 30, MaxNumberOfMessages = 1 },
    signal?: AbortSignal,
  ) {
    const { clock } = this.aws;
    const until = clock.now() + WaitTimeSeconds * SECOND;
    const visible = () => this.messages.filter(({ visibleAt }) => visibleAt <= clock.now());
    while (visible().length === 0 && clock.now() < until && !signal?.aborted) await clock.sleep(LOOK_EVERY_MS, signal);
    const taken = visible().slice(0, MaxNumberOfMessages);
    for (const message of taken) message.visibleAt = clock.now() + VisibilityTimeout * SECOND;
    const Messages = taken.map(({ id, body }) => ({
      MessageId: id,
      ReceiptHandle: id,
      Body: body,
      MD5OfBody: createHash("md5").update(body).digest("hex"),
    }));
    return Messages.length > 0 ? { Messages } : {};
  }
}
